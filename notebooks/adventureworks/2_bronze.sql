-- %% [markdown]
-- # Bronze: what arrived
-- Each export replaces its table. Every column stays text, so no value is refused or altered on the
-- way in. Earlier deliveries remain in the table's history.

-- %% Land addresses
CREATE OR REPLACE TABLE bronze.adventureworks.address AS
SELECT *,
       current_timestamp() AS _ingestion_timestamp,
       _metadata.file_name AS _source_file,
       'AdventureWorksLT'  AS _source_system
FROM read_files('lakehouses/bronze/Files/landing/Address.csv',
                format => 'csv', header => true, inferColumnTypes => false);

-- %% Land customers
CREATE OR REPLACE TABLE bronze.adventureworks.customer AS
SELECT *,
       current_timestamp() AS _ingestion_timestamp,
       _metadata.file_name AS _source_file,
       'AdventureWorksLT'  AS _source_system
FROM read_files('lakehouses/bronze/Files/landing/Customer.csv',
                format => 'csv', header => true, inferColumnTypes => false);

-- %% Land products
CREATE OR REPLACE TABLE bronze.adventureworks.product AS
SELECT *,
       current_timestamp() AS _ingestion_timestamp,
       _metadata.file_name AS _source_file,
       'AdventureWorksLT'  AS _source_system
FROM read_files('lakehouses/bronze/Files/landing/Product.csv',
                format => 'csv', header => true, inferColumnTypes => false);

-- %% Land categories
CREATE OR REPLACE TABLE bronze.adventureworks.productcategory AS
SELECT *,
       current_timestamp() AS _ingestion_timestamp,
       _metadata.file_name AS _source_file,
       'AdventureWorksLT'  AS _source_system
FROM read_files('lakehouses/bronze/Files/landing/ProductCategory.csv',
                format => 'csv', header => true, inferColumnTypes => false);

-- %% Land product models
CREATE OR REPLACE TABLE bronze.adventureworks.productmodel AS
SELECT *,
       current_timestamp() AS _ingestion_timestamp,
       _metadata.file_name AS _source_file,
       'AdventureWorksLT'  AS _source_system
FROM read_files('lakehouses/bronze/Files/landing/ProductModel.csv',
                format => 'csv', header => true, inferColumnTypes => false);

-- %% Land orders
CREATE OR REPLACE TABLE bronze.adventureworks.salesorderheader AS
SELECT *,
       current_timestamp() AS _ingestion_timestamp,
       _metadata.file_name AS _source_file,
       'AdventureWorksLT'  AS _source_system
FROM read_files('lakehouses/bronze/Files/landing/SalesOrderHeader.csv',
                format => 'csv', header => true, inferColumnTypes => false);

-- %% Land order lines
CREATE OR REPLACE TABLE bronze.adventureworks.salesorderdetail AS
SELECT *,
       current_timestamp() AS _ingestion_timestamp,
       _metadata.file_name AS _source_file,
       'AdventureWorksLT'  AS _source_system
FROM read_files('lakehouses/bronze/Files/landing/SalesOrderDetail.csv',
                format => 'csv', header => true, inferColumnTypes => false);
