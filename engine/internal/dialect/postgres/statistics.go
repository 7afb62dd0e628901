package postgres

import (
	"encoding/json"

	"github.com/millrace/millrace/engine/internal/dialect"
)

// A table or partition that was analyzed while its pages held only undone or uncommitted rows looks empty, however many it has. The planner then reads
// all of it, and compares each row with each key. distrustSQL leaves it only bitmap scans, which need a key or, without an index, a hash join.
const (
	distrustSQL = `SELECT set_config(name, 'off', true) FROM pg_class c, unnest(CASE WHEN EXISTS (
		SELECT FROM pg_index i JOIN pg_attribute a ON (a.attrelid, a.attnum) = (i.indrelid, i.indkey[0])
		WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL AND $2::jsonb ? a.attname)
	THEN '{millrace.statistics,enable_seqscan,enable_indexscan}'::text[] ELSE '{millrace.statistics,enable_nestloop}' END) name
	WHERE c.oid = to_regclass($1) AND EXISTS (
		SELECT FROM unnest(` + members + `) member (oid), LATERAL (SELECT reltuples, relpages FROM pg_class WHERE oid = member.oid OFFSET 0) size
		WHERE size.reltuples BETWEEN 0 AND size.relpages - 1)`
	trustSQL = `SELECT set_config(name, NULL, true) FROM unnest('{millrace.statistics,enable_seqscan,enable_indexscan,enable_nestloop}'::text[]) name
	WHERE current_setting('millrace.statistics', true) = 'off'`
)

// despiteStatistics returns the calls for one that joins a table to keys. A small one in a small transaction can afford any plan.
func (s *session) despiteStatistics(table *dialect.Table, keys []dialect.Cells, join *call) []*call {
	if keys[0].Values.Len() < bulkRows && s.inserted < bulkRows {
		return []*call{join}
	}
	columns := make([]string, len(keys))
	for i, key := range keys {
		columns[i] = key.Column.Name
	}
	list, _ := json.Marshal(columns) // strings always encode
	return []*call{textCall(new([][]string), distrustSQL, table.Name.Quoted(Dialect{}), string(list)), join, {sql: trustSQL, keep: true}}
}
