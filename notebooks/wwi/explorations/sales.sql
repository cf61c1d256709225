-- %% [markdown]
-- # Sales at a glance
-- Notebooks in `explorations/` are no part of the flow.

-- %% Profit by territory and year
SELECT SalesTerritory, CalendarYear, sum(SumOfProfit) AS profit
FROM aggregate_sale_by_date_city
GROUP BY ALL
ORDER BY CalendarYear DESC, profit DESC;

-- %% The best salesperson of each year
SELECT Year, Employee, sum(SumOfTotalExcludingTax) AS revenue
FROM aggregate_sale_by_date_employee
GROUP BY Year, Employee
QUALIFY rank() OVER (PARTITION BY Year ORDER BY revenue DESC) = 1
ORDER BY Year;

-- %% [markdown]
-- A filter on `Year` or `Quarter` opens only those partitions of `fact_sale`.

-- %% Best sellers of the fourth quarter
SELECT I.StockItem, sum(FS.Quantity) AS units, sum(FS.Profit) AS profit
FROM fact_sale FS
JOIN dimension_stock_item I ON FS.StockItemKey = I.StockItemKey
WHERE FS.Quarter = 4
GROUP BY I.StockItem
ORDER BY profit DESC
LIMIT 10;

-- %% Lines that need a second look
SELECT count_if(CityKey = 0)              AS without_city,
       count_if(SalespersonKey = 0)       AS without_salesperson,
       count_if(DeliveryDateKey IS NULL)  AS undelivered,
       count_if(Quantity < 0)             AS credited
FROM fact_sale;
