package blueprint

import (
	"fmt"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/meaning"
)

const (
	// labelSize is the least size for the text of an enum, which leaves room for new labels and fits any index.
	labelSize = 255
	// The digits of the largest amount of money, and of the largest unsigned integer.
	moneyDigits, unsignedDigits = 19, 20
)

// define gives the draft its columns, and the definition that goes with them.
func (d *draft) define() error {
	def := dialect.TableDef{Name: d.table.Name, Key: d.table.Primary().Columns()}
	for _, index := range d.table.Indexes {
		if index.Unique && !index.Primary && index.plain() {
			def.Later = append(def.Later, index.Columns())
		}
	}
	for _, key := range d.table.ForeignKeys {
		def.Later = append(def.Later, key.Columns)
	}
	counted := d.counted(def.Key)
	for _, c := range d.columns {
		column := d.typeOf(c.origin())
		column.Name, column.Identity = c.Name, slices.Contains(counted, c)
		column.Nullable = (c.Value != nil || c.source.Nullable) && !column.Identity && !slices.Contains(def.Key, c.Name)
		def.Columns = append(def.Columns, column)
	}
	def, err := def.ForSetting(d.speller, "give it a shorter name in overrides", "with rename in overrides")
	if err != nil {
		return err
	}
	var described []*dialect.Column
	for i, c := range d.columns {
		column, err := d.foresee(c, &def.Columns[i])
		if err != nil {
			return err
		}
		d.table.Details, described = append(d.table.Details, column), append(described, column.Column)
	}
	d.table.Table = def.Described(described)
	for _, index := range d.table.Indexes {
		if index.Unique && !index.Primary && index.Partition == "" && index.plain() {
			unique, _ := d.table.Find(index.Columns()...) // the index was made of these very columns
			d.table.Unique = append(d.table.Unique, unique)
		}
	}
	if d.sameDialect() {
		d.table.Comment = d.Source.Comment
	}
	if d.sameProduct() && !slices.ContainsFunc(def.Columns, func(c dialect.ColumnDef) bool { return c.Native == "" }) {
		d.table.Options = d.Source.Options
	}
	d.def = def
	return nil
}

// counted lists the columns that count up by themselves in the target.
func (d *draft) counted(key []string) []*draftColumn {
	var counted []*draftColumn
	if generated := d.Source.GeneratedKey(); d.NewKeys && generated != nil && d.copyOf(generated.Name) != nil {
		counted = append(counted, d.copyOf(generated.Name))
	}
	for _, c := range d.columns {
		if c.intact() && c.source.Identity && !c.source.Nullable && (c.origin().source.Type == bus.Int || d.sameProduct()) {
			counted = append(counted, c)
		}
	}
	var allowed []*draftColumn
	for _, c := range counted {
		if d.rules.KeyCounter && !slices.Equal(key, []string{c.Name}) || d.rules.OneCounter && len(allowed) > 0 {
			d.note("column %s does not count up by itself: %s has no way", c.Name, d.target.Product)
		} else {
			allowed = append(allowed, c)
		}
	}
	return allowed
}

// typeOf chooses a column's type. Its Native is set where that is the source's own.
func (d *draft) typeOf(c *draftColumn) dialect.ColumnDef {
	var def dialect.ColumnDef
	switch {
	case c.renumbered && c.Value == nil:
		return dialect.ColumnDef{Type: bus.Int}
	case c.Value != nil:
		def = dialect.Holding(c.Name, *c.Value)
	default:
		def = neutralType(c.source)
		if native, ok := d.nativeType(c.source); ok {
			def.Native = native
			return def
		}
	}
	if c.keyed && def.Type == bus.JSON { // a type for JSON takes different texts for one value
		def.Type = bus.String
	}
	if c.keyed && def.Size == 0 && (def.Type == bus.String || def.Type == bus.Bytes) {
		def.Size = d.rules.KeySize
	}
	return def
}

func (d *draft) nativeType(c *Column) (sql string, ok bool) {
	if d.sameProduct() {
		return c.Declared, c.Native != "" && d.source.canCreate(c.Needs, nil)
	}
	return c.Portable, d.sameDialect() && c.Portable != ""
}

// neutralType holds every value of a column, in terms that all dialects have.
func neutralType(c *Column) dialect.ColumnDef {
	def := dialect.Holding(c.Name, c.Column.Column)
	element, isArray := c.Meaning.Element()
	switch {
	case c.Meaning == bus.JSONText, isArray && element.Meaning == "":
		def.Type, def.Size = bus.JSON, 0
		def.Array = isArray && element.Type != bus.Decimal
	case c.Meaning == bus.Money:
		def.Type, def.Precision, def.Scale = bus.Decimal, moneyDigits, c.Scale
	case c.Labels != nil:
		def.Size = max(labelSize, c.shape().longestLabel())
	case c.Type == bus.Int && c.Min != c.Max:
		def.Min, def.Max = c.Min, c.Max
	case c.Type == bus.Decimal && c.Unsigned:
		def.Precision = unsignedDigits
	}
	return def
}

// foresee describes a column of the target, and gives its definition a default.
func (d *draft) foresee(c *draftColumn, def *dialect.ColumnDef) (*Column, error) {
	column := d.speller.Foresee(*def)
	if column.Type == bus.JSON && d.target.JSONIsText {
		column.Type, column.Meaning = bus.String, bus.JSONText
	}
	if def.Native != "" {
		column = c.origin().source.bareType()
		column.Declared = def.Native
		d.needs = append(d.needs, column.Needs...)
	} else if c.intact() && c.existing == nil {
		if c.source.Opaque || !holdsDigits(column, *def) {
			return nil, fmt.Errorf("column %s has the type %s, for which %s has no counterpart; write drop: [%[1]s] in the table's overrides, or compute another value for it",
				c.Source, c.source.Native, d.target.Product)
		}
		if c.keyed && c.parent == nil && c.source.Labels == nil && column.Type == c.source.Type && !atLeast(column.Size, c.source.Size) {
			d.note("column %s holds at most %d characters or bytes, so that %s can index it", c.Name, column.Size, d.target.Product)
		}
		if d.sameProduct() && len(c.source.Needs) > 0 {
			d.note("column %s has the type %s: %s uses a function or something else that cannot be copied", c.Name, column.Native, c.source.Native)
		} else if c.source.Labels != nil {
			d.note("column %s is text, and takes more than its labels", c.Name)
		}
	}
	column.Name, column.Nullable, column.Identity = def.Name, def.Nullable, def.Identity
	if c.source != nil && d.sameDialect() {
		column.Comment = c.source.Comment
	}
	switch {
	case def.Identity:
		column.Counter = d.counterOf(c)
	case c.intact() && c.source.Generated.SQL != "":
		d.generate(c, column)
	case c.intact():
		d.fill(c, column, def)
	}
	return column, nil
}

// bareType is a new column of the same type.
func (c *Column) bareType() *Column {
	return &Column{
		Column:   &dialect.Column{Column: c.Column.Column, Native: c.Native, Min: c.Min, Max: c.Max, Codec: c.Codec},
		Declared: c.Declared, Needs: c.Needs, Labels: c.Labels, Coarse: c.Coarse, MostBytes: c.MostBytes,
	}
}

func holdsDigits(c *Column, def dialect.ColumnDef) bool {
	return def.Type != bus.Decimal || def.Precision == 0 || c.Precision == 0 || c.Scale >= def.Scale && c.Precision-c.Scale >= def.Precision-def.Scale
}

func (d *draft) counterOf(c *draftColumn) *Counter {
	if !c.intact() || c.source.Counter == nil {
		return &Counter{}
	}
	source := c.source.Counter
	counter := &Counter{Start: source.Start, Step: source.Step}
	if d.sameProduct() {
		counter.Shared, counter.Reuses = source.Shared, source.Reuses
		// The copy must be able to update any column outside the key.
		counter.Always = source.Always && slices.Contains(d.Source.Key, c.source.Column)
		if source.Sequence.Table != "" {
			counter.Sequence = dialect.Name{Schema: d.table.Name.Schema, Table: source.Sequence.Table}
		}
	}
	return counter
}

func (d *draft) generate(c *draftColumn, column *Column) {
	expression, whyNot := d.rewrite(c.source.Generated, false)
	if whyNot != "" {
		d.note("column %s holds copied values, and is not generated: %s", c.Name, whyNot)
		return
	}
	column.Generated, column.Stored, column.Computed = expression, c.source.Stored || d.target.StoresGenerated, true
	d.needs = append(d.needs, expression.Needs...)
}

// fill gives a column the source's default, if that translates.
func (d *draft) fill(c *draftColumn, column *Column, def *dialect.ColumnDef) {
	if d.sameDialect() {
		column.OnUpdate = c.source.OnUpdate
	} else if c.source.OnUpdate != "" {
		d.note("ON UPDATE of column %s is not carried", c.Name)
	}
	source := c.source.Default
	if source.SQL == "" {
		return
	}
	expression, whyNot := d.rewrite(source.Expression, false)
	switch {
	case whyNot == "":
		def.DefaultSQL, d.needs = expression.SQL, append(d.needs, expression.Needs...)
	case source.Function != 0:
		def.DefaultSQL = d.speller.Call(source.Function, *def)
	case !source.Value.IsNull():
		def.Default = constantFor(c.source, column, source.Value)
	}
	column.HasDefault = def.DefaultSQL != "" || !def.Default.IsNull()
	if !column.HasDefault {
		d.note("the default of column %s, %s, is not carried", c.Name, source.SQL)
		return
	}
	column.Default = source
}

// constantFor converts a default as the column's values are. It is null if it does not fit.
func constantFor(source, target *Column, v bus.Value) bus.Value {
	convert, ok := meaning.Between(source.Column.Column, target.Column.Column)
	var err error
	if convert != nil {
		v, err = convert(v)
	}
	if !ok || err != nil {
		return bus.Null
	}
	fitted, err := target.Fit(v)
	if err != nil {
		return bus.Null
	}
	return fitted
}
