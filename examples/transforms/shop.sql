CREATE TABLE lines (order_id int, sku text, qty int, price numeric(9, 2));
INSERT INTO lines VALUES (1, 'bolt', 10, 0.25), (1, 'nut', 0, 0.10), (2, 'bolt', 4, 0.25), (2, 'gear', 1, 12.00);

CREATE TABLE articles (code text PRIMARY KEY, name text);
INSERT INTO articles VALUES ('bolt', 'Hex bolt M6'), ('nut', 'Lock nut M6');
