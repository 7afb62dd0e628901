CREATE TABLE mirror (id int PRIMARY KEY, name text, notes text);
