package sql

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// ErrNotMigrated says that the schema is missing, or older than this program.
var ErrNotMigrated = errors.New(`schema "millrace" is missing or out of date in the control database: run "millrace migrate"`)

// Migrate brings the schema up to date and returns the names of the migrations
// that it applied. Any number of processes may call it at once. On a current
// schema it only reads. The pool must allow two connections.
func Migrate(ctx context.Context, pool *pgxpool.Pool) ([]string, error) {
	if err := Check(ctx, pool); !errors.Is(err, ErrNotMigrated) {
		return nil, err
	}
	// River's migrations take no lock and cannot share a transaction, so one
	// connection holds the lock while another does the work.
	guard, err := pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer guard.Rollback(context.WithoutCancel(ctx))
	if _, err := guard.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0; SELECT pg_advisory_xact_lock(1296650833, 1)`); err != nil {
		return nil, fmt.Errorf("waiting for another migration: %w", err)
	}

	// CREATE SCHEMA IF NOT EXISTS would demand a right on the database even
	// where a DBA has made the schema beforehand.
	if _, err := pool.Exec(ctx, `
		DO $$ BEGIN
			IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'millrace') THEN CREATE SCHEMA millrace; END IF;
		END $$;
		CREATE TABLE IF NOT EXISTS millrace.migrations (name text PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())`); err != nil {
		return nil, fmt.Errorf(`creating schema "millrace": %w`, err)
	}
	river, err := riverMigrator(pool)
	if err != nil {
		return nil, err
	}
	result, err := river.Migrate(ctx, rivermigrate.DirectionUp, nil)
	if err != nil {
		return nil, fmt.Errorf("migrating River's tables: %w", err)
	}
	var applied []string
	for _, version := range result.Versions {
		applied = append(applied, fmt.Sprintf("river_%03d", version.Version))
	}
	names, err := pending(ctx, pool)
	if err != nil {
		return applied, err
	}
	for _, name := range names {
		if err := apply(ctx, pool, name); err != nil {
			return applied, fmt.Errorf("migration %s: %w", name, err)
		}
		applied = append(applied, name)
	}
	return applied, nil
}

// Check returns nil if the schema is the one that this program expects, and
// ErrNotMigrated if Migrate would make it so. A role that may not look gets a *DeniedError.
func Check(ctx context.Context, pool *pgxpool.Pool) error {
	return withMend(ctx, pool, checkVersion(ctx, pool))
}

func checkVersion(ctx context.Context, pool *pgxpool.Pool) error {
	var exists bool
	if err := pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'millrace' AND tablename = 'migrations')`).Scan(&exists); err != nil {
		return err
	}
	if !exists {
		return ErrNotMigrated
	}
	names, err := pending(ctx, pool)
	if err != nil {
		return err
	}
	if len(names) > 0 {
		return ErrNotMigrated
	}
	river, err := riverMigrator(pool)
	if err != nil {
		return err
	}
	result, err := river.Validate(ctx, nil)
	if err != nil {
		return err
	}
	if !result.OK {
		return ErrNotMigrated
	}
	return nil
}

func riverMigrator(pool *pgxpool.Pool) (*rivermigrate.Migrator[pgx.Tx], error) {
	return rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: Schema, Logger: slog.New(slog.DiscardHandler)})
}

// pending lists the migrations that the database lacks, in order.
func pending(ctx context.Context, pool *pgxpool.Pool) ([]string, error) {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		names = append(names, strings.TrimSuffix(file.Name(), ".sql"))
	}
	rows, _ := pool.Query(ctx, `SELECT name FROM millrace.migrations`)
	applied, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return nil, err
	}
	for _, name := range applied {
		at := slices.Index(names, name)
		if at < 0 {
			return nil, fmt.Errorf(`schema "millrace" has migration %s, which this program does not know: upgrade Millrace`, name)
		}
		names = slices.Delete(names, at, at+1)
	}
	return names, nil
}

func apply(ctx context.Context, pool *pgxpool.Pool, name string) error {
	script, err := migrations.ReadFile("migrations/" + name + ".sql")
	if err != nil {
		return err
	}
	return pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, string(script)); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO millrace.migrations (name) VALUES ($1)`, name)
		return err
	})
}
