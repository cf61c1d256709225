-- %% [markdown]
-- # Sales at a glance
-- Questions for the gold tables. Notebooks in `explorations/` are no part of the flow.

-- %% Revenue by state
SELECT a.StateProvince AS state, count(DISTINCT s.SalesOrderID) AS orders,
       sum(s.OrderQty) AS units, round(sum(s.Revenue), 2) AS revenue
FROM gold.adventureworks.fact_sales AS s
JOIN gold.adventureworks.dimension_address AS a ON a.ID = s.AddressKey
WHERE s.current_flag
GROUP BY a.StateProvince
ORDER BY revenue DESC;

-- %% The best seller of each category
WITH totals AS (
  SELECT p.CategoryName AS category, p.ProductModelName AS model,
         round(sum(s.Revenue), 2) AS revenue
  FROM gold.adventureworks.fact_sales AS s
  JOIN gold.adventureworks.dimension_product AS p ON p.ID = s.ProductKey
  WHERE s.current_flag
  GROUP BY p.CategoryName, p.ProductModelName
)
SELECT category, model, revenue
FROM (SELECT *, rank() OVER (PARTITION BY category ORDER BY revenue DESC) AS place FROM totals)
WHERE place = 1
ORDER BY revenue DESC;

-- %% The seasons
SELECT d.Year, d.Month, round(sum(s.Revenue), 2) AS revenue
FROM gold.adventureworks.fact_sales AS s
JOIN gold.adventureworks.dimension_date AS d ON d.ID = s.DateKey
WHERE s.current_flag
GROUP BY d.Year, d.Month
ORDER BY d.Year DESC, d.Month DESC;

-- %% [markdown]
-- ## History
-- The next query is empty until a second delivery has been through the flow.

-- %% Customers who changed
SELECT CustomerID, LastName, CompanyName, Phone, current_flag, start_date, end_date
FROM gold.adventureworks.dimension_customer
WHERE CustomerID IN (
  SELECT CustomerID FROM gold.adventureworks.dimension_customer WHERE NOT current_flag
)
ORDER BY CustomerID, start_date;

-- %% What each run did to the fact
DESCRIBE HISTORY gold.adventureworks.fact_sales;
