package sql

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// DeniedError says that a role has not been granted the schema.
type DeniedError struct {
	Role  string
	Cause error
}

func (e *DeniedError) Error() string {
	return fmt.Sprintf(`role %q may not use schema "millrace" in the control database: have its owner run %s, `+
		`or grant_operate for a role that runs no worker: %v`, e.Role, GrantWork(e.Role), e.Cause)
}

func (e *DeniedError) Unwrap() error { return e.Cause }

// GrantWork returns the statement by which the schema's owner lets a role run a worker.
func GrantWork(role string) string {
	return "SELECT millrace.grant_work('" + strings.ReplaceAll(role, "'", "''") + "')"
}

// IsDenial reports whether PostgreSQL refused something for want of a right.
func IsDenial(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == "42501"
}

// Role returns the role whose rights the pool's sessions have.
func Role(ctx context.Context, pool *pgxpool.Pool) (role string, err error) {
	err = pool.QueryRow(ctx, "SELECT current_user::text").Scan(&role)
	return role, err
}

// withMend turns a denial into a DeniedError, and leaves other errors as they are.
func withMend(ctx context.Context, pool *pgxpool.Pool, err error) error {
	if IsDenial(err) {
		if role, unknown := Role(ctx, pool); unknown == nil {
			return &DeniedError{Role: role, Cause: err}
		}
	}
	return err
}
