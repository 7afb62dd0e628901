CREATE TABLE orders (
  id serial PRIMARY KEY,
  customer text NOT NULL,
  cancelled boolean NOT NULL DEFAULT false,
  synced boolean NOT NULL DEFAULT false
);
CREATE TABLE order_lines (id serial PRIMARY KEY, order_id int NOT NULL REFERENCES orders, qty int NOT NULL);
CREATE INDEX ON order_lines (order_id);
CREATE TRIGGER unflag BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION millrace.unflag('synced');
CREATE TRIGGER unflag AFTER INSERT OR UPDATE OR DELETE ON order_lines FOR EACH ROW
  EXECUTE FUNCTION millrace.unflag_parent('orders', 'synced', 'id', 'order_id');
CREATE TRIGGER wake AFTER INSERT OR UPDATE ON orders FOR EACH STATEMENT EXECUTE FUNCTION millrace.notify('orders');

CREATE TABLE events (n serial PRIMARY KEY, sent boolean NOT NULL DEFAULT false);
CREATE INDEX ON events (n) WHERE NOT sent;
CREATE TRIGGER wake AFTER INSERT ON events FOR EACH STATEMENT EXECUTE FUNCTION millrace.notify('events');
