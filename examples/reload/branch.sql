CREATE TABLE takings (id int PRIMARY KEY, day date NOT NULL, amount numeric(10, 2) NOT NULL);

INSERT INTO takings VALUES (1, '2026-01-31', 100), (2, '2026-02-10', 200), (3, '2026-02-20', 300);
