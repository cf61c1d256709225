-- %% [markdown]
-- # Gold: a star schema
-- One fact table and four dimensions. `ID` and `SalesKey` are surrogate keys: each version of a
-- row has its own. A current row ends on 9999-12-31.

-- %% Create dimension_address
CREATE TABLE IF NOT EXISTS gold.adventureworks.dimension_address (
  ID            STRING NOT NULL,
  AddressID     INT,
  AddressLine1  STRING,
  AddressLine2  STRING,
  City          STRING,
  StateProvince STRING,
  CountryRegion STRING,
  current_flag  BOOLEAN,
  start_date    TIMESTAMP,
  end_date      TIMESTAMP
) USING DELTA;

-- %% Create dimension_customer
CREATE TABLE IF NOT EXISTS gold.adventureworks.dimension_customer (
  ID           STRING NOT NULL,
  CustomerID   INT,
  Title        STRING,
  FirstName    STRING,
  MiddleName   STRING,
  LastName     STRING,
  CompanyName  STRING,
  EmailAddress STRING,
  Phone        STRING,
  current_flag BOOLEAN,
  start_date   TIMESTAMP,
  end_date     TIMESTAMP
) USING DELTA;

-- %% Create dimension_product
CREATE TABLE IF NOT EXISTS gold.adventureworks.dimension_product (
  ID               STRING NOT NULL,
  ProductID        INT,
  Name             STRING,
  ProductNumber    STRING,
  Color            STRING,
  Size             STRING,
  Weight           DECIMAL(8, 2),
  CategoryName     STRING,
  ProductModelName STRING,
  current_flag     BOOLEAN,
  start_date       TIMESTAMP,
  end_date         TIMESTAMP
) USING DELTA;

-- %% Create dimension_date
CREATE TABLE IF NOT EXISTS gold.adventureworks.dimension_date (
  ID        STRING NOT NULL,
  OrderDate DATE,
  Day       INT,
  Month     INT,
  Year      INT
) USING DELTA;

-- %% Create fact_sales
CREATE TABLE IF NOT EXISTS gold.adventureworks.fact_sales (
  SalesKey           STRING NOT NULL,
  AddressKey         STRING NOT NULL,
  CustomerKey        STRING NOT NULL,
  ProductKey         STRING NOT NULL,
  DateKey            STRING NOT NULL,
  Revenue            DECIMAL(19, 4),
  OrderQty           INT,
  UnitPrice          DECIMAL(19, 4),
  SalesOrderID       INT,
  SalesOrderDetailID INT,
  current_flag       BOOLEAN,
  start_date         TIMESTAMP,
  end_date           TIMESTAMP
) USING DELTA;
