package sql

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Unfit says why a worker could not start, with the statements that mend it, if any do.
type Unfit struct {
	Cause string
	Mend  []string
}

// standingSQL tells whether the role has all that grant_work gives. A list of rights would ask for any one of them.
const standingSQL = `SELECT current_user::text, current_setting('transaction_read_only')::bool, n.oid IS NOT NULL,
	CASE WHEN n.oid IS NULL THEN has_database_privilege(current_database(), 'CREATE')
	ELSE has_schema_privilege(n.oid, 'CREATE') AND has_schema_privilege(n.oid, 'USAGE')
		AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND NOT pg_has_role(relowner, 'USAGE'))
		AND NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND NOT pg_has_role(proowner, 'USAGE')) END,
	NOT EXISTS (SELECT FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) wanted WHERE relnamespace = n.oid AND CASE relkind
		WHEN 'r' THEN NOT has_table_privilege(pg_class.oid, wanted) WHEN 'S' THEN NOT has_sequence_privilege(pg_class.oid, 'USAGE') END)
		AND NOT EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND NOT has_function_privilege(pg_proc.oid, 'EXECUTE'))
	FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = 'millrace'`

// CheckWorker tells, without changing anything, whether the pool's role could migrate where that is due, and then work. It is nil if so.
func CheckWorker(ctx context.Context, pool *pgxpool.Pool) (*Unfit, error) {
	var role string
	var readOnly, exists, mayMigrate, mayWork bool
	if err := pool.QueryRow(ctx, standingSQL).Scan(&role, &readOnly, &exists, &mayMigrate, &mayWork); err != nil {
		return nil, err
	}
	switch state := checkVersion(ctx, pool); {
	case readOnly:
		return &Unfit{Cause: "the control database is read-only, and serve writes there; connect to the primary, with default_transaction_read_only off"}, nil
	case errors.Is(state, ErrNotMigrated) && mayMigrate:
		return nil, nil
	case errors.Is(state, ErrNotMigrated) && !exists:
		return &Unfit{fmt.Sprintf("role %q may not create schema millrace in the control database, which serve needs; have a DBA do that", role),
			[]string{"CREATE SCHEMA millrace AUTHORIZATION " + pgx.Identifier{role}.Sanitize()}}, nil
	case errors.Is(state, ErrNotMigrated):
		return &Unfit{fmt.Sprintf("schema millrace in the control database is out of date, and role %q may not migrate it; "+
			"have its owner run millrace migrate, and then grant it", role), []string{GrantWork(role)}}, nil
	case IsDenial(state):
		return &Unfit{fmt.Sprintf("role %q may not use schema millrace in the control database, which serve and status need; "+
			"have the schema's owner grant it", role), []string{GrantWork(role)}}, nil
	case state == nil && !mayWork:
		return &Unfit{fmt.Sprintf("role %q may read schema millrace in the control database, but lacks rights that serve needs, "+
			"as after grant_operate or a migration; have the schema's owner grant them", role), []string{GrantWork(role)}}, nil
	default:
		return nil, state
	}
}
