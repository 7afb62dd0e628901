package postgres_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/postgres"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

// Keys of this type count how often they are compared.
const countedKeys = `CREATE SEQUENCE comparisons; CREATE TYPE counted AS (text text);
	CREATE FUNCTION compare(a counted, b counted) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT bttextcmp(a.text, b.text)';
	CREATE FUNCTION hash(a counted) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT hashtext(a.text)';
	CREATE FUNCTION less(a counted, b counted) RETURNS bool LANGUAGE sql IMMUTABLE AS 'SELECT a.text < b.text';
	CREATE FUNCTION same(a counted, b counted) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT COST 1 AS 'BEGIN RETURN nextval(''comparisons'') > 0 AND a.text = b.text; END';
	CREATE OPERATOR < (LEFTARG = counted, RIGHTARG = counted, FUNCTION = less);
	CREATE OPERATOR = (LEFTARG = counted, RIGHTARG = counted, FUNCTION = same, COMMUTATOR = =, RESTRICT = eqsel, JOIN = eqjoinsel, MERGES, HASHES);
	CREATE OPERATOR CLASS counted_order DEFAULT FOR TYPE counted USING btree AS OPERATOR 1 <, OPERATOR 3 =, FUNCTION 1 compare(counted, counted);
	CREATE OPERATOR CLASS counted_hash DEFAULT FOR TYPE counted USING hash AS OPERATOR 1 =, FUNCTION 1 hash(counted);`

func TestATableThatLooksEmptyIsNotComparedRowByKey(t *testing.T) {
	t.Parallel()
	const rows, keys = 2000, 300
	for name, create := range map[string]func(testing.TB) string{"postgres": testdb.Postgres, "postgres18": testdb.Postgres18} {
		const plain, partitioned = ") WITH (autovacuum_enabled = off)", ") PARTITION BY LIST (a); CREATE TABLE p PARTITION OF t DEFAULT WITH (autovacuum_enabled = off)"
		for kind, rest := range map[string]string{
			"plain": plain, "indexed": ", PRIMARY KEY (a, b)" + plain, "partitioned": partitioned, "partitioned and indexed": ", PRIMARY KEY (a, b)" + partitioned,
		} {
			t.Run(name+" "+kind, func(t *testing.T) {
				t.Parallel()
				ctx, location := t.Context(), create(t)
				fill := fmt.Sprintf("INSERT INTO t SELECT 'x', ROW(n::text)::counted, repeat('y', 500) FROM generate_series(1, %d) n", rows)
				testdb.Exec(t, location, countedKeys+"CREATE TABLE t (a text, b counted, c text"+rest)
				testdb.Exec(t, location, "BEGIN; "+fill+"; ROLLBACK; ANALYZE t; "+fill)
				session, err := postgres.Dialect{}.Connect(ctx, location, dialect.Options{})
				require.NoError(t, err)
				defer session.Close()
				table, err := session.Describe(ctx, dialect.Name{Table: "t"})
				require.NoError(t, err)
				wanted := &bus.Vector{}
				for n := range keys {
					wanted.Append(bus.StringValue(fmt.Sprintf("(%d)", n+1)))
				}
				same := bus.Repeat(bus.StringValue("x"), keys)
				where := []dialect.Cells{{Column: table.Columns[0], Values: same}, {Column: table.Columns[1], Values: wanted}}

				require.NoError(t, session.Begin(ctx, dialect.TxOptions{}))
				found, err := session.Match(ctx, dialect.Match{Table: table, Keys: where, Return: table.Columns[2:]})
				require.NoError(t, err)
				require.Len(t, found.Keys, keys)
				written, err := session.Apply(ctx, []dialect.WriteSet{
					{Operation: dialect.Update, Table: table, Rows: keys, Where: where, Set: []dialect.Cells{{Column: table.Columns[2], Values: same}}},
					{Operation: dialect.Delete, Table: table, Rows: keys, Where: where},
				})
				require.NoError(t, err)
				require.Equal(t, []int64{keys, keys}, []int64{written[0].Affected, written[1].Affected})

				compared, err := dialect.Count(ctx, session, dialect.Statement{SQL: "SELECT last_value FROM comparisons"})
				require.NoError(t, err)
				require.Less(t, compared, int64(20*keys))
				disabled, err := dialect.Count(ctx, session, dialect.Statement{SQL: "SELECT count(*) FROM pg_settings WHERE name LIKE 'enable%' AND setting <> reset_val"})
				require.NoError(t, err)
				require.Zero(t, disabled)
			})
		}
	}
}
