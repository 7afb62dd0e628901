CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY (START 101) PRIMARY KEY, email text NOT NULL UNIQUE);
CREATE TABLE invoices (
  id          int GENERATED ALWAYS AS IDENTITY (START 501) PRIMARY KEY,
  branch      text NOT NULL,
  customer_id int NOT NULL REFERENCES customers,
  total       numeric(10, 2) NOT NULL
);
