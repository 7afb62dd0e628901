CREATE TABLE stock (sku text PRIMARY KEY, qty int CONSTRAINT in_stock CHECK (qty >= 0));
CREATE TABLE alerts (id bigint, project text, error text);
