-- Run this in the shop after "millrace migrate", which makes the functions.

-- An edit of an order, or of its lines, clears the order's flag.
CREATE TRIGGER unflag BEFORE UPDATE ON orders
  FOR EACH ROW EXECUTE FUNCTION millrace.unflag('synced');
CREATE TRIGGER unflag AFTER INSERT OR UPDATE OR DELETE ON order_lines
  FOR EACH ROW EXECUTE FUNCTION millrace.unflag_parent('orders', 'synced', 'id', 'order_id');

-- Any change wakes the project.
CREATE TRIGGER wake AFTER INSERT OR UPDATE ON orders
  FOR EACH STATEMENT EXECUTE FUNCTION millrace.notify('orders_changed');
