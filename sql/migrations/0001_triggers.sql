-- Trigger functions for source tables. They use nothing else of the schema, so
-- they can stand alone in a database that is not the control database. They run
-- with the rights of whoever changes the row, and ignore Millrace's own updates.

-- millrace.notify(channel [, payload]) wakes the projects that listen on channel.
CREATE OR REPLACE FUNCTION millrace.notify() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
  IF TG_NARGS NOT IN (1, 2) THEN
    RAISE 'trigger % on %: write millrace.notify(''channel'')', TG_NAME, TG_TABLE_NAME;
  END IF;
  IF coalesce(current_setting('millrace.writing', true), '') IN ('', 'off') THEN
    PERFORM pg_notify(TG_ARGV[0], TG_ARGV[1]);
  END IF;
  IF TG_OP = 'DELETE' THEN
    RETURN OLD;
  END IF;
  RETURN NEW;
END $$;

-- millrace.unflag(flag [, value]) clears the flag of an edited row: to value if
-- given, else a boolean to false and any other column to its default. It does
-- so even when the UPDATE sets the flag, as an application that writes back a
-- whole row would otherwise hide its own edit.
CREATE OR REPLACE FUNCTION millrace.unflag() RETURNS trigger
LANGUAGE plpgsql AS $$
DECLARE
  is_boolean boolean;
  expression text;
  cleared text := TG_ARGV[1];
BEGIN
  IF TG_NARGS NOT IN (1, 2) OR TG_WHEN <> 'BEFORE' OR TG_LEVEL <> 'ROW' OR TG_OP = 'DELETE' THEN
    RAISE 'trigger % on %: write BEFORE UPDATE ... FOR EACH ROW EXECUTE FUNCTION millrace.unflag(''flag_column'')',
      TG_NAME, TG_TABLE_NAME;
  END IF;
  IF coalesce(current_setting('millrace.writing', true), '') NOT IN ('', 'off') THEN
    RETURN NEW;
  END IF;
  SELECT t.typcategory = 'B' INTO is_boolean
  FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
  WHERE a.attrelid = TG_RELID AND a.attname = TG_ARGV[0]::name;
  IF NOT FOUND THEN
    RAISE 'trigger % on %: the table has no column "%"', TG_NAME, TG_TABLE_NAME, TG_ARGV[0];
  ELSIF cleared IS NULL AND is_boolean THEN
    cleared := 'false';
  ELSIF cleared IS NULL THEN
    SELECT pg_get_expr(d.adbin, d.adrelid) INTO expression
    FROM pg_catalog.pg_attrdef d JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
    WHERE a.attrelid = TG_RELID AND a.attname = TG_ARGV[0]::name;
    IF FOUND THEN
      EXECUTE format('SELECT (%s)::text', expression) INTO cleared;
    END IF;
  END IF;
  RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0], cleared));
END $$;

-- millrace.unflag_parent(table, flag, key, foreign_key [, value]) clears the
-- flag of a changed row's parent; of both parents when the row moves. Several
-- key columns are separated by commas. The parent is updated even when its flag
-- is already clear: the new row version is what tells a run in progress that
-- the record has changed since it was read.
CREATE OR REPLACE FUNCTION millrace.unflag_parent() RETURNS trigger
LANGUAGE plpgsql AS $$
DECLARE
  parent regclass;
  cleared text;
  same_key text;
BEGIN
  IF TG_NARGS NOT IN (4, 5) OR TG_LEVEL <> 'ROW' THEN
    RAISE 'trigger % on %: write FOR EACH ROW EXECUTE FUNCTION millrace.unflag_parent(''parent'', ''flag_column'', ''parent_key'', ''foreign_key'')',
      TG_NAME, TG_TABLE_NAME;
  END IF;
  IF coalesce(current_setting('millrace.writing', true), '') IN ('', 'off') THEN
    -- A table beside the child comes first, whatever the session's search_path.
    parent := to_regclass(format('%I.%I', TG_TABLE_SCHEMA, TG_ARGV[0]));
    IF parent IS NULL THEN
      parent := TG_ARGV[0]::regclass;
    END IF;
    SELECT CASE WHEN TG_NARGS = 5 THEN quote_literal(TG_ARGV[4]) WHEN t.typcategory = 'B' THEN 'false' ELSE 'DEFAULT' END
    INTO cleared
    FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
    WHERE a.attrelid = parent AND a.attname = TG_ARGV[1]::name;
    IF NOT FOUND THEN
      RAISE 'trigger % on %: table % has no column "%"', TG_NAME, TG_TABLE_NAME, parent, TG_ARGV[1];
    END IF;
    SELECT format('(%s) OR (%s)',
      string_agg(format('%I = ($1).%I', btrim(k.parent_column), btrim(k.child_column)), ' AND '),
      string_agg(format('%I = ($2).%I', btrim(k.parent_column), btrim(k.child_column)), ' AND '))
    INTO same_key
    FROM unnest(string_to_array(TG_ARGV[2], ','), string_to_array(TG_ARGV[3], ',')) k (parent_column, child_column);
    EXECUTE format('UPDATE %s SET %I = %s WHERE %s', parent, TG_ARGV[1], cleared, same_key) USING OLD, NEW;
  END IF;
  IF TG_OP = 'DELETE' THEN
    RETURN OLD;
  END IF;
  RETURN NEW;
END $$;
