-- %% [markdown]
-- # Wide World Importers
-- A wholesaler of novelty goods exports its warehouse as folders of Parquet files. This notebook
-- makes a Delta table of each, and the next one sums the sales for reports.
--
-- `fact_sale` has a row for each invoice line. It is partitioned by `Year` and `Quarter`, so each
-- quarter has a folder of its own, and a query on one quarter reads no other.

-- %% Load sales
CREATE OR REPLACE TABLE fact_sale
PARTITIONED BY (Year, Quarter)
TBLPROPERTIES ('quality' = 'silver') AS
SELECT *,
       year(InvoiceDateKey)    AS Year,
       quarter(InvoiceDateKey) AS Quarter,
       month(InvoiceDateKey)   AS Month
FROM parquet.`Files/wwi-raw-data/WideWorldImportersDW/parquet/full/fact_sale_1y_full`;

-- %% [markdown]
-- ## Dimensions
-- They say where, to whom, when, by whom and what. Reports have no use for pictures, so
-- `* EXCEPT (Photo)` leaves them behind.

-- %% Load cities
CREATE OR REPLACE TABLE dimension_city
TBLPROPERTIES ('quality' = 'silver') AS
SELECT *
FROM parquet.`Files/wwi-raw-data/WideWorldImportersDW/parquet/full/dimension_city`;

-- %% Load customers
CREATE OR REPLACE TABLE dimension_customer
TBLPROPERTIES ('quality' = 'silver') AS
SELECT *
FROM parquet.`Files/wwi-raw-data/WideWorldImportersDW/parquet/full/dimension_customer`;

-- %% Load dates
CREATE OR REPLACE TABLE dimension_date
TBLPROPERTIES ('quality' = 'silver') AS
SELECT *
FROM parquet.`Files/wwi-raw-data/WideWorldImportersDW/parquet/full/dimension_date`;

-- %% Load employees
CREATE OR REPLACE TABLE dimension_employee
TBLPROPERTIES ('quality' = 'silver') AS
SELECT * EXCEPT (Photo)
FROM parquet.`Files/wwi-raw-data/WideWorldImportersDW/parquet/full/dimension_employee`;

-- %% Load stock items
CREATE OR REPLACE TABLE dimension_stock_item
TBLPROPERTIES ('quality' = 'silver') AS
SELECT * EXCEPT (Photo)
FROM parquet.`Files/wwi-raw-data/WideWorldImportersDW/parquet/full/dimension_stock_item`;
