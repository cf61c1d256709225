-- %% [markdown]
-- # Adventure Works
-- A bicycle maker exports its sales database every day, as seven CSV files. These notebooks turn
-- the exports into a star schema that remembers every change.
--
-- - **Bronze** keeps what arrived.
-- - **Silver** cleans it and keeps its history.
-- - **Gold** shapes it for the `Sales` model.
--
-- Nobody draws the flow: it follows from what each cell reads and writes.

-- %% Create the lakehouses
CREATE LAKEHOUSE IF NOT EXISTS bronze;
CREATE LAKEHOUSE IF NOT EXISTS silver;
CREATE LAKEHOUSE IF NOT EXISTS gold;

CREATE SCHEMA IF NOT EXISTS bronze.adventureworks;
CREATE SCHEMA IF NOT EXISTS silver.adventureworks;
CREATE SCHEMA IF NOT EXISTS gold.adventureworks;
