CREATE TABLE orders (id int PRIMARY KEY, customer text, email text, mailed bool NOT NULL DEFAULT false, problem text);
CREATE TABLE order_lines (order_id int REFERENCES orders, sku text, qty int);

INSERT INTO orders VALUES (1, 'Nuts & Co', 'buying@example.com'), (2, 'Gear Works', 'gear.example.com');
INSERT INTO order_lines VALUES (1, 'bolt', 10), (1, 'nut', 10), (2, 'gear', 1);
