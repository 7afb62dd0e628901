// Package sync is the setting sync: it reads the catalogues of two databases, and
// expands to the ordinary operators that keep the tables of one like those of the other.
package sync

import (
	"cmp"

	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/expression"
	"github.com/millrace/millrace/engine/internal/scope"
)

// Settings are the body of sync.
type Settings struct {
	config.Place
	From         scope.Choice         `yaml:"from" required:"true" doc:"The source database."`
	To           scope.Choice         `yaml:"to" required:"true" doc:"The target database."`
	Tables       []string             `yaml:"tables" doc:"Names or patterns with * and ?, as table or schema.table. One that starts with ! leaves tables out. By default, every table of the default schema."`
	Keys         string               `yaml:"keys" enum:"keep,new" default:"keep" doc:"new gives rows the target's keys and translates every foreign key, so that several sources can share the tables."`
	SourceID     *scope.Choice        `yaml:"source_id" doc:"The name under which this source's keys are kept. By default, that of the connection in from."`
	Schema       string               `yaml:"schema" doc:"Where the tables go. By default the source's default schema goes to the target's, and others keep their names."`
	Changes      string               `yaml:"changes" enum:"compare,triggers,replication" default:"compare" doc:"compare reads both sides in every run, and touches nothing in the source. triggers reads only the rows that triggers have noted in millrace_pending, and replication only those that PostgreSQL's log names."`
	Deletes      Deletes              `yaml:"deletes" default:"delete" doc:"What becomes of a row that has left the source: delete, keep, or {mark: column}."`
	NewColumns   string               `yaml:"new_columns" enum:"add,ignore,fail" default:"add" doc:"What to do with a source column that the target's table lacks."`
	ExistingRows string               `yaml:"existing_rows" enum:"refuse,keep,delete" default:"refuse" doc:"With keys: keep, for a table that has rows before the first run: stop, keep those that the source lacks, or delete them."`
	OnError      string               `yaml:"on_error" enum:"fail,reject" default:"fail" doc:"reject sets each bad row aside, and writes the others."`
	Indexes      string               `yaml:"indexes" enum:"keep,rebuild" default:"keep" doc:"rebuild loads the target's own tables, where they are empty, without their indexes, and builds those afterwards. It locks the tables against readers."`
	Streams      int                  `yaml:"streams" min:"1" default:"4" doc:"How many parts of a first load each worker loads at once. Each takes a connection to both databases."`
	AllowEmpty   bool                 `yaml:"allow_empty" doc:"Lets a source in which every table is empty empty the target."`
	ZeroDates    string               `yaml:"zero_dates" enum:"fail,set_null" default:"fail" doc:"What a MySQL date like 0000-00-00 becomes: a bad record, or null."`
	MixedTypes   string               `yaml:"mixed_types" enum:"fail,convert" default:"fail" doc:"From SQLite to SQLite, what becomes of a value that would arrive as another type, like text in a BLOB: it is a bad record, or is converted."`
	Overrides    config.Map[Override] `yaml:"overrides" doc:"What differs for some tables, by their names in the source."`
}

const mostStreams = 64

// Deletes says what becomes of a row that has left the source.
type Deletes struct {
	config.Place
	Action string `yaml:"action" short:"true" enum:"delete,keep" default:"delete" doc:"Whether it is deleted."`
	Mark   string `yaml:"mark" doc:"A column that is added to each table, and gets the run's UTC time in place of the delete."`
}

// Override is what differs for one table.
type Override struct {
	config.Place
	Name    string                   `yaml:"name" doc:"Its name in the target."`
	Where   string                   `yaml:"where" code:"true" doc:"A SQL condition on its rows. One that stops meeting it counts as deleted."`
	Drop    []string                 `yaml:"drop" doc:"Columns that are not copied."`
	Rename  config.Map[string]       `yaml:"rename" doc:"{source column: its name in the target}."`
	Compute config.Map[*config.Node] `yaml:"compute" doc:"{target column: expression}, over the columns under their names in the target."`
	MatchOn []string                 `yaml:"match_on" doc:"With keys: new, the target's columns by which equal rows of several sources become one."`
	Accept  []string                 `yaml:"accept" doc:"Source columns that are copied although they are new, or their type was narrowed or changed. It does not change the type in the target."`
}

func (s *Settings) newKeys() bool { return s.Keys == "new" }

func (s *Settings) sourceID() scope.Choice { return *cmp.Or(s.SourceID, &s.From) }

// Check reports what is wrong without touching a database.
func (s *Settings) Check(c *scope.Checker) {
	if s.newKeys() && s.Has("existing_rows") {
		c.Errorf(s.At("existing_rows"), "with keys: new the rows that are there always stay; remove existing_rows")
	}
	if s.Deletes.Mark != "" && s.Deletes.Has("action") {
		c.Errorf(s.At("deletes"), "write delete, keep or {mark: column}, and only one of them")
	}
	if s.ExistingRows == "delete" && s.Deletes.Action == "keep" {
		c.Errorf(s.At("existing_rows"), "with deletes: keep no row is ever deleted; say existing_rows: keep")
	}
	if s.Streams > mostStreams {
		c.Errorf(s.At("streams"), "streams is at most %d; for more, start more workers", mostStreams)
	}
	for _, text := range s.Tables {
		if parsePattern(text).name.Table == "" {
			c.Errorf(s.At("tables"), "%q names no table; write a name or a pattern, as in orders, sales.* or \"!audit_*\"", text)
		}
	}
	for _, entry := range s.Overrides {
		override := entry.Value
		if len(override.MatchOn) > 0 && !s.newKeys() {
			c.Errorf(override.At("match_on"), "with keys: keep a row is found by its key; remove match_on, or say keys: new")
		}
		for _, computed := range override.Compute {
			if computed.Value.Kind == config.Scalar {
				if err := expression.Check(computed.Value.Text); err != nil {
					c.Errorf(computed.Pos, "%s: %v", computed.Key, err)
				}
			}
		}
	}
}
