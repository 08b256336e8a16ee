CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, price REAL);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000)
INSERT INTO orders SELECT n, n * 7919 % 1009, 'item ' || (n * 104729 % 5003), n % 97 * 1.25 FROM numbers;
CREATE INDEX by_customer ON orders(customer, item);
SELECT count(*), sum(total) FROM (SELECT item, sum(price) AS total FROM orders GROUP BY item ORDER BY total);
SELECT count(*) FROM orders a JOIN orders b USING (customer) WHERE a.id % 5 = 0 AND a.item < b.item;
UPDATE orders SET price = price + 1 WHERE item LIKE '%7%';
DROP TABLE orders;
