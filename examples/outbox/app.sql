-- Run this after "millrace migrate", which makes millrace.notify.
CREATE TABLE outbox (
  id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  topic   text NOT NULL,
  body    jsonb NOT NULL,
  problem text
);
CREATE TRIGGER wake AFTER INSERT OR UPDATE ON outbox FOR EACH STATEMENT EXECUTE FUNCTION millrace.notify('outbox');
