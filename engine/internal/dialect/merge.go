package dialect

import (
	"slices"
	"strings"
)

// MergeSupport is what a server offers to a script that applies staging tables.
type MergeSupport struct {
	// Merges is true where there is a MERGE statement, and MergesDeletes where that can delete the rows which its source lacks.
	Merges, MergesDeletes bool
	// Setup precedes the script, and Begin starts a transaction.
	Setup, Begin []string
}

// Merge describes how a staging table, whose columns are named as the table's, changes that table. Key is unique in both.
// It must have something to do.
type Merge struct {
	Table, Staging Name
	Columns, Key   []*Column
	// Deletes may be set only with AsOne, on a server that MergesDeletes. Otherwise Delete gives that statement.
	Inserts, Updates, Deletes bool
	// AsOne asks for a MERGE statement, and AsUpsert for the INSERT that also updates, where the database has one.
	AsOne, AsUpsert bool
	// OtherUnique is true where rows may clash in something other than Key.
	OtherUnique bool
}

// SetsIdentity reports that given values are inserted into an identity column.
func (m Merge) SetsIdentity() bool {
	return m.Inserts && slices.ContainsFunc(m.Columns, func(c *Column) bool { return c.Identity })
}

// Updated lists the columns outside the key.
func (m Merge) Updated() []*Column {
	return slices.DeleteFunc(slices.Clone(m.Columns), func(c *Column) bool { return slices.Contains(m.Key, c) })
}

// Qualifiers precede a column of the table, and one of the staging table. An alias in their place could be the other table's name.
func (m Merge) Qualifiers(d Dialect) (target, source string) {
	return d.Quote(m.Table.Table) + ".", d.Quote(m.Staging.Table) + "."
}

func equations(d Dialect, columns []*Column, target, source string) []string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = target + d.Quote(c.Name) + " = " + source + d.Quote(c.Name)
	}
	return list
}

// Assignments sets each column outside the key to the same column of source. It is empty if there is none.
func (m Merge) Assignments(d Dialect, target, source string) string {
	return strings.Join(equations(d, m.Updated(), target, source), ",\n  ")
}

// SameKey pairs the rows. The target stands on the left, which makes SQLite use its collation.
func (m Merge) SameKey(d Dialect, target, source string) string {
	return strings.Join(equations(d, m.Key, target, source), " AND ")
}

// Insert copies every staged row. clause, if any, follows the columns and begins with a space.
func (m Merge) Insert(d Dialect, clause string) string {
	columns := QuoteAll(d, ColumnNames(m.Columns))
	return "INSERT INTO " + m.Table.Quoted(d) + " (" + columns + ")" + clause + "\nSELECT " + columns + " FROM " + m.Staging.Quoted(d)
}

// OnConflict is the clause that makes Insert an upsert, where the database has it.
func (m Merge) OnConflict(d Dialect) string {
	action := "NOTHING"
	if m.Updates {
		action = "UPDATE SET\n  " + m.Assignments(d, "", "excluded.")
	}
	return "\nON CONFLICT (" + QuoteAll(d, ColumnNames(m.Key)) + ") DO " + action
}

// UpdateFrom updates the rows that are staged, where the database has UPDATE ... FROM.
func (m Merge) UpdateFrom(d Dialect) string {
	target, source := m.Qualifiers(d)
	return "UPDATE " + m.Table.Quoted(d) + " SET\n  " + m.Assignments(d, "", source) + "\nFROM " + m.Staging.Quoted(d) + " WHERE " + m.SameKey(d, target, source)
}

// Separately gives update, and then the INSERT, as far as they are wanted. In that order, a new row can take a unique value that another gives up.
func (m Merge) Separately(d Dialect, update, insertClause string) (statements []string) {
	if m.Updates {
		statements = append(statements, update)
	}
	if m.Inserts {
		statements = append(statements, m.Insert(d, insertClause)+"\nWHERE "+m.unpaired(d, m.Table))
	}
	return statements
}

// unpaired holds for a row of one of the two tables that has no partner in other.
func (m Merge) unpaired(d Dialect, other Name) string {
	target, source := m.Qualifiers(d)
	return "NOT EXISTS (SELECT 1 FROM " + other.Quoted(d) + " WHERE " + m.SameKey(d, target, source) + ")"
}

// mayDelete spares every row while nothing is staged, since a script that is run again finds the staging table empty.
// It also spares the rows with a null in the key, which cannot be staged.
func (m Merge) mayDelete(d Dialect, target string) string {
	condition := "EXISTS (SELECT 1 FROM " + m.Staging.Quoted(d) + ")"
	for _, c := range m.Key {
		if c.Nullable {
			condition += " AND " + target + d.Quote(c.Name) + " IS NOT NULL"
		}
	}
	return condition
}

// Delete removes the rows that are not staged.
func (m Merge) Delete(d Dialect) string {
	target, _ := m.Qualifiers(d)
	return "DELETE FROM " + m.Table.Quoted(d) + "\nWHERE " + m.mayDelete(d, target) + "\n  AND " + m.unpaired(d, m.Staging)
}

// Statement is the MERGE. hint, if any, follows the table, and insertClause the inserted columns. Both begin with a space.
func (m Merge) Statement(d Dialect, hint, insertClause string) string {
	text := "MERGE INTO " + m.Table.Quoted(d) + hint + " AS t\nUSING " + m.Staging.Quoted(d) + " AS s ON " + m.SameKey(d, "t.", "s.")
	if m.Updates {
		text += "\nWHEN MATCHED THEN UPDATE SET\n  " + m.Assignments(d, "", "s.")
	}
	if m.Inserts {
		var values []string
		for _, c := range m.Columns {
			values = append(values, "s."+d.Quote(c.Name))
		}
		text += "\nWHEN NOT MATCHED THEN INSERT (" + QuoteAll(d, ColumnNames(m.Columns)) + ")" + insertClause + "\n  VALUES (" + strings.Join(values, ", ") + ")"
	}
	if m.Deletes {
		text += "\nWHEN NOT MATCHED BY SOURCE AND " + m.mayDelete(d, "t.") + " THEN DELETE"
	}
	return text
}
