CREATE TABLE items (id int PRIMARY KEY, name text, notes text);
INSERT INTO items VALUES (1, 'bolt', 'M6'), (2, 'nut', 'M6'), (3, 'washer', NULL);
