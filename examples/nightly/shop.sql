CREATE TABLE prices (sku text PRIMARY KEY, price numeric(9, 2));
INSERT INTO prices VALUES ('A1', 9.90), ('B7', 120.00);
