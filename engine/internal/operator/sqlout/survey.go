package sqlout

import (
	"maps"
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
)

// rangeColumn is the bus column whose least and greatest value delete_min_max uses.
func (o *output) rangeColumn() int {
	t := o.root
	if t.Standardized() {
		return t.sourceKey[0]
	}
	if at := t.fieldOf(t.keyColumns[0]); at != none {
		return t.fields[at].source
	}
	return none
}

// survey is what the deletes need to know of the whole input.
type survey struct {
	// spans holds the least and greatest key, by source id.
	spans map[string]*[2]bus.Value
}

// comesFirst reports that a delete before the first record depends on every row.
func (s *survey) comesFirst(o *output) bool {
	return slices.ContainsFunc(o.settings.Pre, func(a PreAction) bool { return a.DeleteMinMax || a.DeleteSource && o.sourceID.column != none })
}

func (s *survey) note(o *output, batch *bus.Batch) {
	if !s.comesFirst(o) && (!o.root.prunes() || o.sourceID.column == none) {
		return
	}
	if s.spans == nil {
		s.spans = map[string]*[2]bus.Value{}
	}
	column := o.rangeColumn()
	for row := range batch.Rows {
		source, err := "", error(nil)
		if o.root.Standardized() {
			if source, err = o.sourceOf(o.sourceID, batch, row); err != nil {
				continue
			}
		}
		span := s.spans[source]
		if span == nil {
			span = &[2]bus.Value{}
			s.spans[bus.StringValue(source).Clone().Str()] = span
		}
		if column == none {
			continue
		}
		key := o.keyValue(batch, row, column)
		if !o.root.Standardized() {
			key, err = o.root.keyColumns[0].Fit(key)
		}
		if err != nil || key.IsNull() || key.IsInvalid() || o.root.placeholders() && isPlaceholder(key) {
			continue
		}
		if span[0].IsNull() || bus.Compare(key, span[0]) < 0 {
			span[0] = key.Clone()
		}
		if span[1].IsNull() || bus.Compare(key, span[1]) > 0 {
			span[1] = key.Clone()
		}
	}
}

// sources lists the output's source id or, where a column gives it, those that the input had.
func (s *survey) sources(o *output) []string {
	if o.sourceID.column == none {
		return []string{o.sourceID.name}
	}
	return slices.Sorted(maps.Keys(s.spans))
}
