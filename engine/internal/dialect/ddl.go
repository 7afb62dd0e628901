package dialect

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

// TableDef describes a table to create, in terms that every dialect has.
type TableDef struct {
	Name    Name
	Columns []ColumnDef
	Key     []string
	Indexes [][]string
}

// ColumnDef describes a column to create. A zero Size, Precision or range
// means the widest type; for a Keyed column, the widest that an index takes.
type ColumnDef struct {
	Name                   string
	Type                   bus.Type
	Size, Precision, Scale int
	Min, Max               int64
	Nullable               bool
	Identity               bool
	// Keyed marks a column of the key or of an index. TableDef.Create sets it.
	Keyed bool
	// Exact asks for text that holds all of Unicode and compares by code point.
	// Trailing spaces may still be ignored.
	Exact bool
	// Default is null for none.
	Default bus.Value
	// Native, if set, is the type, as Column.Native spelt it.
	Native string
}

func (c ColumnDef) sql(d Dialect) string {
	text := c.Native
	if text == "" {
		text = d.ColumnType(c)
	}
	if !c.Default.IsNull() {
		text += " DEFAULT " + d.Literal(c.Default)
	}
	if c.Nullable {
		return d.Quote(c.Name) + " " + text + " NULL"
	}
	return d.Quote(c.Name) + " " + text + " NOT NULL"
}

// QuoteAll quotes identifiers and joins them with commas.
func QuoteAll(d Dialect, identifiers []string) string {
	quoted := make([]string, len(identifiers))
	for i, identifier := range identifiers {
		quoted[i] = d.Quote(identifier)
	}
	return strings.Join(quoted, ", ")
}

// Create returns the statements that create the table and its indexes.
func (t TableDef) Create(d Dialect) []string {
	var parts []string
	for _, c := range t.within(d.Traits().RowText) {
		parts = append(parts, c.sql(d))
	}
	if len(t.Key) > 0 {
		parts = append(parts, "PRIMARY KEY ("+QuoteAll(d, t.Key)+")")
	}
	ddl := []string{"CREATE TABLE " + t.Name.Quoted(d) + " (\n  " + strings.Join(parts, ",\n  ") + "\n)"}
	for _, columns := range t.Indexes {
		ddl = append(ddl, CreateIndex(d, t.Name, columns))
	}
	return ddl
}

// within returns the columns with Keyed set. Where their sizes add up to more than
// room, the widest that are in no index lose theirs, and so are stored outside the row.
func (t TableDef) within(room int) []ColumnDef {
	columns, total := slices.Clone(t.Columns), 0
	var sized []*ColumnDef
	for i := range columns {
		c := &columns[i]
		if c.Keyed, total = t.Keyed(c.Name), total+c.Size; !c.Keyed {
			sized = append(sized, c)
		}
	}
	slices.SortStableFunc(sized, func(a, b *ColumnDef) int { return b.Size - a.Size })
	for i := 0; room > 0 && total > room && i < len(sized); i++ {
		total, sized[i].Size = total-sized[i].Size, 0
	}
	return columns
}

// Keyed reports a column of the key or of an index.
func (t TableDef) Keyed(column string) bool {
	return slices.Contains(slices.Concat(t.Key, slices.Concat(t.Indexes...)), column)
}

// IndexName is what Millrace calls an index for those columns.
func IndexName(d Dialect, table Name, columns []string) string {
	return Shorten(d, table.Table+"_"+strings.Join(columns, "_")+"_idx")
}

// CreateIndex returns the statement that creates an index.
func CreateIndex(d Dialect, table Name, columns []string) string {
	return fmt.Sprintf("CREATE INDEX %s ON %s (%s)", d.Quote(IndexName(d, table, columns)), table.Quoted(d), QuoteAll(d, columns))
}

// AddColumn returns the statement that adds a column.
func AddColumn(d Dialect, table Name, c ColumnDef) string {
	return "ALTER TABLE " + table.Quoted(d) + " ADD " + c.sql(d)
}

// Shorten fits a derived name into the dialect's limit. A name that is too long
// ends in a checksum of the whole, so that two of them stay different.
func Shorten(d Dialect, name string) string {
	limit := d.Traits().MaxName
	if len(name) <= limit {
		return name
	}
	return fmt.Sprintf("%s_%08x", strings.ToValidUTF8(name[:limit-9], ""), crc32.ChecksumIEEE([]byte(name)))
}
