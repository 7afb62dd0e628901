CREATE TABLE prices (sku text PRIMARY KEY, price numeric(9, 2));
INSERT INTO prices VALUES ('A1', 8.50), ('Z9', 1.00);
