-- %% [markdown]
-- # Aggregates for reports
-- A report that asks for daily totals need not add up every invoice line again. These two tables
-- hold the sums, and are built side by side.

-- %% Sum sales by city
CREATE OR REPLACE TABLE aggregate_sale_by_date_city
TBLPROPERTIES ('quality' = 'gold') AS
SELECT DD.Date, DD.CalendarMonthLabel, DD.Day, DD.ShortMonth, DD.CalendarYear,
       DC.City, DC.StateProvince, DC.SalesTerritory,
       SUM(FS.TotalExcludingTax) AS SumOfTotalExcludingTax,
       SUM(FS.TaxAmount)         AS SumOfTaxAmount,
       SUM(FS.TotalIncludingTax) AS SumOfTotalIncludingTax,
       SUM(FS.Profit)            AS SumOfProfit
FROM fact_sale FS
JOIN dimension_date DD ON FS.InvoiceDateKey = DD.Date
JOIN dimension_city DC ON FS.CityKey = DC.CityKey
GROUP BY ALL;

-- %% [markdown]
-- A temporary view names a query and stores nothing. It lasts as long as this notebook's session.
--
-- Names ignore letter case, so `dimension_Employee` is `dimension_employee`. An alias needs no `AS`,
-- even when it is a word such as `Month` or `Year`.

-- %% Define sales by employee
CREATE OR REPLACE TEMPORARY VIEW sale_by_date_employee AS
SELECT DD.Date, DD.CalendarMonthLabel, DD.Day, DD.ShortMonth Month, CalendarYear Year,
       DE.PreferredName, DE.Employee,
       SUM(FS.TotalExcludingTax) SumOfTotalExcludingTax,
       SUM(FS.TaxAmount)         SumOfTaxAmount,
       SUM(FS.TotalIncludingTax) SumOfTotalIncludingTax,
       SUM(Profit)               SumOfProfit
FROM wwilakehouse.fact_sale FS
INNER JOIN wwilakehouse.dimension_date DD ON FS.InvoiceDateKey = DD.Date
INNER JOIN wwilakehouse.dimension_Employee DE ON FS.SalespersonKey = DE.EmployeeKey
GROUP BY DD.Date, DD.CalendarMonthLabel, DD.Day, DD.ShortMonth, DD.CalendarYear,
         DE.PreferredName, DE.Employee;

-- %% Sum sales by employee
CREATE OR REPLACE TABLE aggregate_sale_by_date_employee
TBLPROPERTIES ('quality' = 'gold') AS
SELECT * FROM sale_by_date_employee;
