package advice

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/flagcolumn"
)

// clears reports that an edit should clear the flag. A flag of an unusual kind,
// such as a status, is the application's to clear.
func (f *flag) clears() bool { return f.redelivers && f.column != nil && flagcolumn.Usual(f.column) }

func (db *Database) checkTriggers(context.Context) (findings []Finding, err error) {
	for _, f := range db.flags {
		var lost []string
		if f.clears() {
			lost = append(lost, "an edited row is delivered again only if the application clears "+f.column.Name)
		}
		if f.channel != "" {
			lost = append(lost, "a change waits for the next sweep unless the application notifies "+f.channel)
		}
		if db.dialect.Traits().Notifies && !f.table.Triggers && len(lost) > 0 {
			findings = append(findings, Finding{Level: Warning,
				Message: fmt.Sprintf("%s has no trigger, so %s; run millrace migrate first, then apply the triggers that millrace sql prints", f.table.Name, strings.Join(lost, ", and "))})
		}
	}
	return findings, nil
}

// triggerScript collects statements that can be run again.
type triggerScript struct {
	*Database
	statements []string
	visited    []dialect.Name
	cascades   []cascade
}

// Triggers returns the statements that make an edit clear its flag, and a change wake the project.
func (db *Database) Triggers(ctx context.Context) ([]string, error) {
	t, err := db.triggerScript(ctx)
	if err != nil {
		return nil, err
	}
	return t.statements, nil
}

func (db *Database) triggerScript(ctx context.Context) (*triggerScript, error) {
	t := &triggerScript{Database: db}
	for _, f := range db.flags {
		if !db.dialect.Traits().Notifies {
			break
		}
		if f.clears() {
			t.add("unflag_"+f.column.Name, "BEFORE UPDATE", f.table.Name, "ROW", t.call("unflag", f.column.Name, flagcolumn.Cleared(f.column, f.done)))
			t.visited = []dialect.Name{f.table.Name}
			if err := t.children(ctx, f, nil); err != nil {
				return nil, err
			}
		}
		if f.channel != "" {
			t.add("wake_"+f.channel, "AFTER INSERT OR UPDATE", f.table.Name, "STATEMENT", t.call("notify", f.channel))
		}
	}
	return t, nil
}

// call leaves out an empty argument.
func (t *triggerScript) call(function string, args ...string) string {
	var literals []string
	for _, arg := range args {
		if arg != "" {
			literals = append(literals, t.dialect.Literal(bus.StringValue(arg)))
		}
	}
	return "millrace." + function + "(" + strings.Join(literals, ", ") + ")"
}

func (t *triggerScript) add(name, when string, table dialect.Name, each, call string) {
	name, on := t.dialect.Quote(dialect.Shorten(t.dialect, "millrace_"+name)), table.Quoted(t.dialect)
	t.statements = append(t.statements, "DROP TRIGGER IF EXISTS "+name+" ON "+on,
		fmt.Sprintf("CREATE TRIGGER %s %s ON %s\n  FOR EACH %s EXECUTE FUNCTION %s", name, when, on, each, call))
}

const anyChange = "AFTER INSERT OR UPDATE OR DELETE"

// children adds triggers to the tables that the query reads and that refer to the child of above, or else to the flagged table.
func (t *triggerScript) children(ctx context.Context, f *flag, above cascade) error {
	parent := f.table.Name
	if above != nil {
		parent = above[0].Child
	}
	keys, err := t.dialect.ForeignKeys(ctx, t.session, parent)
	if err != nil {
		return err
	}
	keys = slices.DeleteFunc(keys, func(key dialect.ForeignKey) bool {
		return key.Parent != parent || slices.Contains(t.visited, key.Child) ||
			!slices.ContainsFunc(f.read, func(table *dialect.Table) bool { return table.Name == key.Child })
	})
	for _, key := range keys {
		t.visited = append(t.visited, key.Child)
	}
	for _, key := range keys {
		first := len(t.statements)
		update := parentUpdate{ForeignKey: key, column: f.column.Name}
		if above == nil {
			t.unflagParent(f, key)
		} else {
			update.column, update.touches = above[0].Columns[0], true
			t.touchParent(key, update.column)
		}
		updates := append(cascade{update}, above...)
		t.cascades = append(t.cascades, updates)
		t.statements[first] = updates.comment(t.dialect) + t.statements[first]
		if err := t.children(ctx, f, updates); err != nil {
			return err
		}
	}
	return nil
}

func (t *triggerScript) unflagParent(f *flag, key dialect.ForeignKey) {
	parent := key.Parent.Table
	if key.Parent.Schema != key.Child.Schema {
		parent = key.Parent.Quoted(t.dialect)
	}
	t.add("unflag_"+strings.Join(key.Columns, "_")+"_"+f.column.Name, anyChange, key.Child, "ROW", t.call("unflag_parent",
		parent, f.column.Name, strings.Join(key.ParentColumns, ","), strings.Join(key.Columns, ","), flagcolumn.Cleared(f.column, f.done)))
}

// touchParent serves a grandchild, whose parent has no flag: it sets a column of the parent to itself, which fires the parent's trigger.
func (t *triggerScript) touchParent(key dialect.ForeignKey, column string) {
	d := t.dialect
	var old, current []string
	for _, name := range key.Columns {
		old, current = append(old, "OLD."+d.Quote(name)), append(current, "NEW."+d.Quote(name))
	}
	name := "touch_" + key.Child.Table + "_" + strings.Join(key.Columns, "_")
	function := dialect.Name{Schema: key.Child.Schema, Table: dialect.Shorten(d, "millrace_"+name)}.Quoted(d) + "()"
	body := fmt.Sprintf(`
BEGIN
  IF coalesce(current_setting('millrace.writing', true), '') IN ('', 'off') THEN
    UPDATE %s SET %s = %[2]s WHERE (%s) IN ((%s), (%s));
  END IF;
  RETURN NULL;
END `, key.Parent.Quoted(d), d.Quote(column), dialect.QuoteAll(d, key.ParentColumns), strings.Join(old, ", "), strings.Join(current, ", "))
	tag := "$$"
	for strings.Contains(body, tag) {
		tag = "$x" + tag[1:]
	}
	t.statements = append(t.statements, "CREATE OR REPLACE FUNCTION "+function+" RETURNS trigger LANGUAGE plpgsql AS "+tag+body+tag)
	t.add(name, anyChange, key.Child, "ROW", function)
}
