-- %% [markdown]
-- # Bronze: take each file once
-- A coffee roaster's systems drop files into `Files/raw`, which `lakebook.toml` mounts as
-- `/Volumes/raw_data`. These notebooks declare what each table is, and a run does whatever it takes
-- to bring them up to date.
--
-- Run the flow. Then deliver the next day's files, with `n` on the Flow screen or
-- `lakebook deliver`, and run it again: only the new files are read.

-- %% Create the schemas
CREATE SCHEMA IF NOT EXISTS bronze;
CREATE SCHEMA IF NOT EXISTS silver;
CREATE SCHEMA IF NOT EXISTS gold;

-- %% [markdown]
-- A **streaming table** remembers which files it has taken. Bronze keeps their values as text, so
-- that no odd value can stop it, and notes where each row came from.
--
-- The retention is how long VACUUM keeps the files of old versions: 30 days in bronze, a year in
-- silver and three years in gold.

-- %% Take customer changes
CREATE OR REFRESH STREAMING TABLE bronze.customers
COMMENT 'The change feed of the customer database'
TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 720 hours') AS
SELECT *, _metadata.file_name AS _source_file, current_timestamp() AS _ingested_at
FROM STREAM read_files('/Volumes/raw_data/customers', format => 'json', inferColumnTypes => false);

-- %% Take transactions
CREATE OR REFRESH STREAMING TABLE bronze.transactions
COMMENT 'Sales as the tills sent them'
TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 720 hours') AS
SELECT *, _metadata.file_name AS _source_file, current_timestamp() AS _ingested_at
FROM STREAM read_files('/Volumes/raw_data/transactions', format => 'csv', header => true,
                       inferColumnTypes => false);
