CREATE TABLE products (sku text PRIMARY KEY, price numeric(10, 2) NOT NULL, updated_at timestamp NOT NULL);
CREATE INDEX ON products (updated_at);

INSERT INTO products VALUES ('TEA', 4.50, '2026-03-01 09:00'), ('MUG', 7.00, '2026-03-01 17:00');
