-- It has no key: receipts alone keep a crash from storing an event twice.
CREATE TABLE inbox (topic varchar(20) NOT NULL, body jsonb NOT NULL);
