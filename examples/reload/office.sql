CREATE TABLE takings (
  id     int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  branch text NOT NULL,
  day    date NOT NULL,
  amount numeric(10, 2) NOT NULL
);
