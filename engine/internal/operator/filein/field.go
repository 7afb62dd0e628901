package filein

import (
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

// field is a column of the bus, and how the file holds it.
type field struct {
	bus.Column
	settings Column
}

func declaredFields(s *Settings) []field {
	fields := make([]field, len(s.Columns))
	for i, entry := range s.Columns {
		fields[i] = field{bus.Column{Name: entry.Key, Type: entry.Value.Type.Type}, entry.Value}
	}
	return fields
}

// doubt is a value that could mean two things. It is the settings' fault and
// not the record's, so it always stops the run.
type doubt string

func (d doubt) Error() string { return string(d) }

// parse reads text as the field's type, which is not string. Blank text is null.
func (f *field) parse(text string, n *numbers) (bus.Value, error) {
	switch trimmed := strings.TrimSpace(text); {
	case trimmed == "":
		return bus.Null, nil
	case f.settings.date != nil:
		return f.settings.date.Parse(f.Type, trimmed)
	case f.settings.point != 0:
		return (&numbers{point: f.settings.point}).parse(f.Type, trimmed)
	case f.Type.Numeric():
		return n.parse(f.Type, trimmed)
	case f.Type.Dated():
		return parseDated(f.Type, trimmed)
	case f.Type == bus.Time:
		return bus.Parse(f.Type, on24Hours(trimmed))
	}
	return bus.Parse(f.Type, text)
}
