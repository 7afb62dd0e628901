package sync

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/conn"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/engine/internal/run"
	"github.com/millrace/millrace/engine/internal/writer/spec"
)

// memory is what a project stores of a table that it has filled. Its field names are stored too.
type memory struct {
	Schema        string `json:"schema,omitempty"`
	Table         string `json:"table"`
	DefaultSchema bool   `json:"default_schema,omitempty"`
	Target        string `json:"target"`
	// SourceID is set where the rows got new keys, and Database then tells their source from others.
	SourceID string `json:"source_id,omitempty"`
	Database string `json:"database,omitempty"`
	// Guests is true where the target may hold rows of others, which a dictionary then tells from this source's.
	// HadRows is true where it held some before the first run.
	Guests  bool              `json:"guests,omitempty"`
	HadRows bool              `json:"had_rows,omitempty"`
	Shapes  []blueprint.Shape `json:"shapes"`
	// Key has the target's names of the columns by which the rows were found.
	Key []string `json:"key,omitempty"`
	// Links names the foreign keys that the source has, or once had.
	Links []string `json:"links,omitempty"`
	// Translated has the target's names of the columns that got the new keys of other rows.
	Translated []string `json:"translated,omitempty"`
	// MatchOn has the columns by which equal rows became one.
	MatchOn  []string  `json:"match_on,omitempty"`
	Formulas []formula `json:"formulas,omitempty"`
	// Ignored lists the columns that were not copied, and Dropped those that the source once had.
	Ignored []string `json:"ignored,omitempty"`
	Dropped []string `json:"dropped,omitempty"`
}

// formula is how the source computes what one of the target's columns gets.
type formula struct {
	Column string `json:"column"`
	SQL    string `json:"sql"`
}

func (m memory) encode() string {
	text, _ := json.Marshal(m) // plain structs always encode
	return string(text)
}

func (m *memory) had(column string) bool {
	return m != nil && (names.Pick(column, m.Dropped) >= 0 || slices.ContainsFunc(m.Shapes, func(s blueprint.Shape) bool { return names.Alike(s.Name, column) }))
}

// labelOf leaves out the default schema, so that a table keeps its label when the source's database is renamed.
func labelOf(entry blueprint.Entry) string {
	if entry.DefaultSchema {
		entry.Name.Schema = ""
	}
	return entry.Name.Written()
}

const memoryMark = "table ("

// memoryPrefix starts the names of a branch's memories. A reset does not forget them: the rows are still the project's own.
func memoryPrefix(branch string) string { return memoryMark + branch + ") " }

// recall returns the memories of the run's branch, by label, and those of the other branches, by their table in the target.
func recall(ctx context.Context, r *run.Run) (own map[string]*memory, others map[string][]*memory, _ error) {
	entries, err := r.States(ctx)
	own, others = map[string]*memory{}, map[string][]*memory{}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name, memoryMark) {
			continue
		}
		m := &memory{}
		if err := json.Unmarshal([]byte(entry.Value), m); err != nil {
			return nil, nil, fault.New(fault.Setup, "what millrace_state holds as %q is damaged: %w; delete that row", entry.Name, err)
		}
		if label, ours := strings.CutPrefix(entry.Name, memoryPrefix(r.Branch)); ours {
			own[label] = m
		} else {
			others[m.Target] = append(others[m.Target], m)
		}
	}
	return own, others, err
}

// memorize decides what the run stores of the table. sourceID is empty unless the rows get new keys.
func (t *table) memorize(s *Settings, entry blueprint.Entry, sourceID string) error {
	t.memory = memory{
		Schema: entry.Name.Schema, Table: entry.Name.Table, DefaultSchema: entry.DefaultSchema, Target: t.target.String(), SourceID: sourceID,
		Guests: s.ExistingRows == "keep", Shapes: t.source.Shapes(), Key: t.namesOf(t.key), Links: t.links(), MatchOn: t.override.MatchOn,
	}
	for _, column := range t.source.Columns {
		if !slices.Contains(t.copied, column.Name) {
			t.memory.Ignored = append(t.memory.Ignored, column.Name)
		}
	}
	before := t.remembered
	if before == nil {
		return nil
	}
	if before.SourceID != sourceID {
		return t.refusal("keys or source_id has changed since %s was filled, so every row would be stored again; undo that, or fill other tables", t.target)
	}
	if len(before.MatchOn) > 0 && !sameColumns(before.MatchOn, t.memory.MatchOn) {
		return t.refusal("rows that were equal in (%s) have become one in %s, and would stay so; put that match_on back, or drop the table there, and each source loads it again",
			strings.Join(before.MatchOn, ", "), t.target)
	}
	if err := t.refuseOtherKey(); err != nil {
		return err
	}
	if s.ExistingRows == "keep" && !before.Guests { // the rows that it has delivered so far are not noted as its own
		t.memory.HadRows = true
	} else if s.ExistingRows != "delete" {
		t.memory.Guests, t.memory.HadRows = t.memory.Guests || before.Guests, before.HadRows
	}
	t.memory.Links = slices.Concat(before.Links, slices.DeleteFunc(t.memory.Links, func(link string) bool { return slices.Contains(before.Links, link) }))
	t.memory.Dropped = slices.Clone(before.Dropped)
	for _, shape := range before.Shapes {
		if t.source.Detail(shape.Name) == nil {
			t.memory.Dropped = append(t.memory.Dropped, shape.Name)
		}
	}
	return nil
}

func sameColumns(a, b []string) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(name string) bool { return names.Pick(name, b) < 0 })
}

// refuseOtherKey stops where the stored rows were found by other columns than now. Under the new key they
// may have nulls or be alike, and would then stay beside the source's rows. A target that has that key itself rules this out.
func (t *table) refuseOtherKey() error {
	was, now := t.remembered.Key, t.memory.Key
	hasDictionary := t.memory.SourceID != "" || t.remembered.Guests
	if slices.EqualFunc(was, now, names.Alike) || !hasDictionary && sameColumns(dialect.ColumnNames(t.existing.RowKey()), now) {
		return nil
	}
	describe := func(key []string) string { return cmp.Or(strings.Join(key, ", "), "no key") }
	mend := "give " + t.target.String() + " the same primary key in the target, or drop it there to have it loaded again"
	if hasDictionary {
		mend = "drop " + t.target.String() + " in the target, and each source loads it again"
	}
	return t.refusal("its rows were found by (%s), and now by (%s); %s", describe(was), describe(now), mend)
}

// checkExistingRows applies existing_rows to a table that the project has not filled yet.
func (t *table) checkExistingRows(ctx context.Context, s *Settings, target *conn.Target) error {
	if t.remembered != nil || t.existing == nil || s.newKeys() || s.ExistingRows == "delete" {
		return nil
	}
	empty, err := dialect.IsEmpty(ctx, target.Dialect, target.Session, t.existing.Name)
	t.memory.HadRows = !empty
	if t.memory.HadRows && s.ExistingRows == "refuse" {
		return t.refusal("%s has rows that this project has not written; say existing_rows: keep to leave those that the source lacks, "+
			"or delete to delete them; for rows of another source, say keys: new", t.existing.Name)
	}
	return err
}

// tellsGuestsApart reports that the target notes which rows are this source's: in a dictionary or, for a table without
// a key, in a column. That column would be empty in rows that were there first, so their equals would be stored again.
func (t *table) tellsGuestsApart() bool {
	return t.memory.Guests && (len(t.key) > 0 || !t.memory.HadRows || t.existing.Column(spec.SourceColumn) != nil)
}
