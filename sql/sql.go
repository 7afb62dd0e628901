// Package sql holds the PostgreSQL schema "millrace", and installs it.
//
// The schema is the numbered files in migrations/. Each is applied once, in its
// own transaction and in the order of the names, and is never edited after a
// release. River's tables live in the same schema.
package sql

import "embed"

// Schema is the name of the schema in the control database.
const Schema = "millrace"

//go:embed migrations/*.sql
var migrations embed.FS

//go:embed migrations/0001_triggers.sql
var triggers string

// Triggers returns a script that installs millrace.notify, millrace.unflag and
// millrace.unflag_parent alone, for a source that is not the control database.
// It can be run again.
func Triggers() string {
	return "CREATE SCHEMA IF NOT EXISTS millrace;\n\n" + triggers
}
