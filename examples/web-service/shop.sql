CREATE TABLE orders (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer text NOT NULL);
CREATE TABLE order_lines (order_id int REFERENCES orders, sku text, qty int CHECK (qty > 0), PRIMARY KEY (order_id, sku));
