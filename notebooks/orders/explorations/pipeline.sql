-- %% [markdown]
-- # What the pipeline made
-- Notebooks in `explorations/` are no part of the flow. Run the flow first.

-- %% Revenue by region and year
SELECT * FROM gold.sales_by_region ORDER BY year DESC, revenue DESC;

-- %% The customers who moved most
SELECT customer_id, name, city, region, __START_AT, __END_AT
FROM silver.customers
QUALIFY count(*) OVER (PARTITION BY customer_id) > 4
ORDER BY customer_id, __START_AT;

-- %% Transactions that broke an expectation
SELECT * FROM violations('silver.transactions') ORDER BY transaction_id DESC;

-- %% What each run added
DESCRIBE HISTORY bronze.transactions;
