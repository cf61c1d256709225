-- %% [markdown]
-- # A new workspace
-- Put CSV, JSON or Parquet files in `Files/`, and make a Delta table of one:
--
-- `CREATE TABLE orders AS SELECT * FROM read_files('Files/orders.csv')`

-- %% A first query
SELECT current_date() AS today;
