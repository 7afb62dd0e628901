-- For PostgreSQL and MariaDB alike. Nothing here would refuse a second copy of a row.
CREATE TABLE sales (id serial PRIMARY KEY, order_id int NOT NULL, customer varchar(40) NOT NULL);
CREATE TABLE sale_lines (id serial PRIMARY KEY, sale_id bigint NOT NULL, line_id int NOT NULL, qty int NOT NULL);
CREATE INDEX sale_lines_of_sale ON sale_lines (sale_id);
CREATE TABLE events (n int NOT NULL);
CREATE TABLE notes (arrival serial PRIMARY KEY, n int NOT NULL);
CREATE TABLE parcels (arrival serial PRIMARY KEY, n int NOT NULL);
