CREATE TABLE customers (id int PRIMARY KEY, email text NOT NULL, synced boolean NOT NULL DEFAULT false);
CREATE TABLE invoices (
  id          int PRIMARY KEY,
  customer_id int NOT NULL REFERENCES customers,
  total       numeric(10, 2) NOT NULL,
  synced      boolean NOT NULL DEFAULT false
);
