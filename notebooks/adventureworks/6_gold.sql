-- %% [markdown]
-- # Gold: the dimensions
-- The four dimensions load side by side, from silver's current rows. A version opens only when a
-- column of the dimension changes; `<=>` compares NULLs as equal.
--
-- `ID` hashes the business key with the time of the load, so a value that changes and changes back
-- gets a third key. Member 0, *Unknown*, stands in for a record that the export lacks.

-- %% Load addresses
MERGE INTO gold.adventureworks.dimension_address AS target
USING (
  SELECT *, true AS current_flag,
         current_timestamp() AS start_date, TIMESTAMP '9999-12-31' AS end_date
  FROM (
    SELECT sha2(concat(AddressID, '|', current_timestamp()), 256) AS ID,
           AddressID, AddressLine1, AddressLine2, City, StateProvince, CountryRegion
    FROM silver.adventureworks.hist_address
    WHERE current AND AddressID <> 0
    UNION ALL
    SELECT sha2('0', 256), 0, 'Unknown', NULL, 'Unknown', 'Unknown', 'Unknown'
  )
) AS latest
ON target.AddressID = latest.AddressID AND target.current_flag
  AND target.AddressLine1 <=> latest.AddressLine1
  AND target.AddressLine2 <=> latest.AddressLine2
  AND target.City <=> latest.City
  AND target.StateProvince <=> latest.StateProvince
  AND target.CountryRegion <=> latest.CountryRegion
WHEN NOT MATCHED THEN
  INSERT *
WHEN NOT MATCHED BY SOURCE AND target.current_flag THEN
  UPDATE SET current_flag = false, end_date = current_timestamp();

-- %% Load customers, masked
MERGE INTO gold.adventureworks.dimension_customer AS target
USING (
  SELECT *, true AS current_flag,
         current_timestamp() AS start_date, TIMESTAMP '9999-12-31' AS end_date
  FROM (
    SELECT sha2(concat(CustomerID, '|', current_timestamp()), 256) AS ID,
           CustomerID, Title, FirstName, MiddleName, LastName, CompanyName,
           concat(left(EmailAddress, 1), '***', regexp_extract(EmailAddress, '@[^@]*$', 0))
             AS EmailAddress,
           concat('***-', right(Phone, 4)) AS Phone
    FROM silver.adventureworks.hist_customer
    WHERE current AND CustomerID <> 0
    UNION ALL
    SELECT sha2('0', 256), 0, NULL, 'Unknown', NULL, 'Unknown', 'Unknown', NULL, NULL
  )
) AS latest
ON target.CustomerID = latest.CustomerID AND target.current_flag
  AND target.Title <=> latest.Title
  AND target.FirstName <=> latest.FirstName
  AND target.MiddleName <=> latest.MiddleName
  AND target.LastName <=> latest.LastName
  AND target.CompanyName <=> latest.CompanyName
  AND target.EmailAddress <=> latest.EmailAddress
  AND target.Phone <=> latest.Phone
WHEN NOT MATCHED THEN
  INSERT *
WHEN NOT MATCHED BY SOURCE AND target.current_flag THEN
  UPDATE SET current_flag = false, end_date = current_timestamp();

-- %% Load products
MERGE INTO gold.adventureworks.dimension_product AS target
USING (
  SELECT *, true AS current_flag,
         current_timestamp() AS start_date, TIMESTAMP '9999-12-31' AS end_date
  FROM (
    SELECT sha2(concat(p.ProductID, '|', current_timestamp()), 256) AS ID,
           p.ProductID, p.Name, p.ProductNumber, p.Color, p.Size, p.Weight,
           c.Name AS CategoryName, m.Name AS ProductModelName
    FROM silver.adventureworks.hist_product AS p
    LEFT JOIN silver.adventureworks.hist_productcategory AS c
      ON c.ProductCategoryID = p.ProductCategoryID AND c.current
    LEFT JOIN silver.adventureworks.hist_productmodel AS m
      ON m.ProductModelID = p.ProductModelID AND m.current
    WHERE p.current AND p.ProductID <> 0
    UNION ALL
    SELECT sha2('0', 256), 0, 'Unknown', NULL, NULL, NULL, NULL, 'Unknown', 'Unknown'
  )
) AS latest
ON target.ProductID = latest.ProductID AND target.current_flag
  AND target.Name <=> latest.Name
  AND target.ProductNumber <=> latest.ProductNumber
  AND target.Color <=> latest.Color
  AND target.Size <=> latest.Size
  AND target.Weight <=> latest.Weight
  AND target.CategoryName <=> latest.CategoryName
  AND target.ProductModelName <=> latest.ProductModelName
WHEN NOT MATCHED THEN
  INSERT *
WHEN NOT MATCHED BY SOURCE AND target.current_flag THEN
  UPDATE SET current_flag = false, end_date = current_timestamp();

-- %% Load dates
MERGE INTO gold.adventureworks.dimension_date AS target
USING (
  -- A line without an order has no date, and brings in the unknown member.
  SELECT DISTINCT sha2(coalesce(CAST(o.OrderDate AS STRING), '0'), 256) AS ID, o.OrderDate,
         day(o.OrderDate) AS Day, month(o.OrderDate) AS Month, year(o.OrderDate) AS Year
  FROM silver.adventureworks.hist_salesorderdetail AS line
  LEFT JOIN silver.adventureworks.hist_salesorderheader AS o
    ON o.SalesOrderID = line.SalesOrderID AND o.current
  WHERE line.current
) AS latest
ON target.ID = latest.ID
WHEN NOT MATCHED THEN
  INSERT *;

-- %% [markdown]
-- ## The fact
-- One current row for each order line, pointing at the current version of each dimension. When the
-- line or one of its dimensions changes, the row is closed and another opens. **Add up only rows
-- whose `current_flag` is true.**

-- %% Load sales
MERGE INTO gold.adventureworks.fact_sales AS target
USING (
  SELECT *, true AS current_flag,
         current_timestamp() AS start_date, TIMESTAMP '9999-12-31' AS end_date
  FROM (
    SELECT sha2(concat(line.SalesOrderDetailID, '|', current_timestamp()), 256) AS SalesKey,
           coalesce(a.ID, sha2('0', 256)) AS AddressKey,
           coalesce(c.ID, sha2('0', 256)) AS CustomerKey,
           coalesce(p.ID, sha2('0', 256)) AS ProductKey,
           d.ID AS DateKey,
           CAST(line.OrderQty * line.UnitPrice AS DECIMAL(19, 4)) AS Revenue,
           line.OrderQty, line.UnitPrice, line.SalesOrderID, line.SalesOrderDetailID
    FROM silver.adventureworks.hist_salesorderdetail AS line
    LEFT JOIN silver.adventureworks.hist_salesorderheader AS o
      ON o.SalesOrderID = line.SalesOrderID AND o.current
    LEFT JOIN gold.adventureworks.dimension_address AS a
      ON a.AddressID = o.BillToAddressID AND a.current_flag
    LEFT JOIN gold.adventureworks.dimension_customer AS c
      ON c.CustomerID = o.CustomerID AND c.current_flag
    LEFT JOIN gold.adventureworks.dimension_product AS p
      ON p.ProductID = line.ProductID AND p.current_flag
    LEFT JOIN gold.adventureworks.dimension_date AS d
      ON d.OrderDate <=> o.OrderDate
    WHERE line.current
  )
) AS latest
ON target.SalesOrderDetailID = latest.SalesOrderDetailID AND target.current_flag
  AND target.SalesOrderID <=> latest.SalesOrderID
  AND target.AddressKey <=> latest.AddressKey
  AND target.CustomerKey <=> latest.CustomerKey
  AND target.ProductKey <=> latest.ProductKey
  AND target.DateKey <=> latest.DateKey
  AND target.OrderQty <=> latest.OrderQty
  AND target.UnitPrice <=> latest.UnitPrice
WHEN NOT MATCHED THEN
  INSERT *
WHEN NOT MATCHED BY SOURCE AND target.current_flag THEN
  UPDATE SET current_flag = false, end_date = current_timestamp();

-- %% [markdown]
-- Each delivery adds a small file. `OPTIMIZE` packs them together, and changes no row.

-- %% Compact sales
OPTIMIZE gold.adventureworks.fact_sales;
