-- %% [markdown]
-- # Silver: clean, check and keep history
-- An **expectation** is a condition on each row. A row that breaks it is counted and kept, or
-- dropped, or stops the refresh. `SELECT * FROM violations('silver.transactions')` shows such rows.

-- %% Clean transactions
CREATE OR REFRESH STREAMING TABLE silver.transactions (
  CONSTRAINT known_customer EXPECT (customer_id IS NOT NULL),
  CONSTRAINT something_sold EXPECT (quantity > 0 AND unit_price > 0) ON VIOLATION DROP ROW,
  CONSTRAINT has_id EXPECT (transaction_id IS NOT NULL) ON VIOLATION FAIL UPDATE
)
TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 8760 hours',
               'delta.logRetentionDuration' = 'interval 8760 hours') AS
SELECT CAST(transaction_id AS BIGINT)          AS transaction_id,
       to_date(transaction_date, 'yyyy-MM-dd') AS transaction_date,
       try_cast(customer_id AS INT)            AS customer_id,
       INITCAP(TRIM(product))                  AS product,
       TRIM(UPPER(category))                   AS category,
       try_cast(quantity AS INT)               AS quantity,
       try_cast(unit_price AS DECIMAL(10, 2))  AS unit_price,
       _source_file
FROM STREAM bronze.transactions;

-- %% [markdown]
-- The tills sometimes send a sale again the next day. A stream sees only new rows, so it can't
-- tell. A **materialized view** is always the result of its query over all of them.

-- %% Remove repeats
CREATE OR REFRESH MATERIALIZED VIEW silver.unique_transactions
TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 8760 hours',
               'delta.logRetentionDuration' = 'interval 8760 hours') AS
SELECT * EXCEPT (_source_file), quantity * unit_price AS amount
FROM silver.transactions
QUALIFY ROW_NUMBER() OVER (PARTITION BY transaction_id ORDER BY _source_file DESC) = 1;

-- %% [markdown]
-- ## Customers
-- Email addresses and phone numbers are masked here, so no later table has them. A delete has only
-- its key, so the test of the email address lets it pass.

-- %% Clean customer changes
CREATE OR REFRESH STREAMING TABLE silver.customer_changes (
  CONSTRAINT has_id EXPECT (customer_id IS NOT NULL) ON VIOLATION DROP ROW,
  CONSTRAINT valid_email EXPECT (email IS NOT NULL OR operation = 'DELETE'),
  CONSTRAINT known_operation EXPECT (operation IN ('INSERT', 'UPDATE', 'DELETE'))
    ON VIOLATION FAIL UPDATE
)
TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 8760 hours',
               'delta.logRetentionDuration' = 'interval 8760 hours') AS
SELECT try_cast(customer_id AS INT)  AS customer_id,
       INITCAP(TRIM(name))           AS name,
       CASE WHEN email LIKE '_%@_%'
            THEN concat(left(email, 1), '***@', substring_index(email, '@', -1))
       END                           AS email,
       concat('***-', right(phone, 4)) AS phone,
       INITCAP(TRIM(city))           AS city,
       TRIM(UPPER(region))           AS region,
       TRIM(UPPER(operation))        AS operation,
       CAST(changed_at AS TIMESTAMP) AS changed_at
FROM STREAM bronze.customers;

-- %% [markdown]
-- **Change capture** turns those events into one row for each version of a customer, valid from
-- `__START_AT` until `__END_AT`. Some events arrive days late, and each still lands in its place.

-- %% Keep the history of customers
CREATE OR REFRESH STREAMING TABLE silver.customers
TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 8760 hours',
               'delta.logRetentionDuration' = 'interval 8760 hours');

CREATE FLOW customer_history AS AUTO CDC INTO silver.customers
FROM STREAM silver.customer_changes
KEYS (customer_id)
APPLY AS DELETE WHEN operation = 'DELETE'
SEQUENCE BY changed_at
COLUMNS * EXCEPT (operation, changed_at)
STORED AS SCD TYPE 2
TRACK HISTORY ON city, region;
