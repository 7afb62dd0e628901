CREATE TABLE prices (sku text PRIMARY KEY, supplier text, price numeric(9, 2), valid_from date, exported bool NOT NULL DEFAULT false);
