package postgres_test

import (
	"testing"

	"github.com/millrace/millrace/engine/internal/dialect/dialecttest"
	"github.com/millrace/millrace/engine/internal/dialect/postgres"
	"github.com/millrace/millrace/internal/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, create := range map[string]func(testing.TB) string{"postgres": testdb.Postgres, "postgres18": testdb.Postgres18} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dialecttest.Run(t, dialecttest.Target{
				Dialect:  postgres.Dialect{},
				New:      create,
				Refuses:  []string{"NUL"},
				Computed: "int GENERATED ALWAYS AS (n * 2) STORED",
				Random:   "uuid DEFAULT gen_random_uuid()",
				Trigger: []string{
					"CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO seen (n) VALUES (NEW.n); RETURN NULL; END'",
					"CREATE TRIGGER watch AFTER INSERT ON watched FOR EACH ROW EXECUTE FUNCTION watch()",
				},
				Procedure: "CREATE PROCEDURE add_to(n int, INOUT total int) LANGUAGE plpgsql AS 'BEGIN total := total + n; END'",
				Slow:      "SELECT pg_sleep(600)",
			})
		})
	}
}
