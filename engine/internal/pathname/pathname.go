// Package pathname fills the {parts} of a path with a run's values. A value can
// name a file or a folder, but never lead to another folder than the path shows.
package pathname

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/engine/internal/operator"
)

// Pattern is a setting that holds a path with {NAME} parts. {{ and }} are braces.
type Pattern struct {
	Text  string
	Pos   config.Pos
	parts []part
}

// part is text, a name, or once bound the column of that name.
type part struct {
	text   string
	named  bool
	column int
}

var (
	piece    = regexp.MustCompile(`\{\{|\}\}|\{[^{}]+\}|[{}]|[^{}]+`)
	runParts = []string{"run.id", "run.date", "run.time"}
)

// Form implements config.Former.
func (*Pattern) Form() config.Form { return config.Like[string]("path") }

// DecodeNode implements config.Decoder.
func (p *Pattern) DecodeNode(n *config.Node, problems *config.Problems) {
	p.Text, p.Pos = n.Text, n.Pos
	if n.Kind != config.Scalar || n.Text == "" || strings.HasSuffix(n.Text, "/") {
		problems.Add(n.Pos, "this must be the path of a file; put it in quotes if it begins with {")
	}
	for _, text := range piece.FindAllString(n.Text, -1) {
		switch name := strings.Trim(text, "{}"); {
		case text == "{" || text == "}":
			problems.Add(n.Pos, "a %s in this path has no partner; write %[1]s%[1]s for the character itself", text)
		case name == "":
			p.parts = append(p.parts, part{text: text[:1]})
		case name != text && strings.HasPrefix(name, "run.") && !slices.Contains(runParts, name):
			problems.Add(n.Pos, "there is no %s%s", text, names.Hint(name, runParts))
		default:
			p.parts = append(p.parts, part{text: name, named: name != text})
		}
	}
}

// Columns lists the names that are neither the run's nor a parameter's.
func (p *Pattern) Columns(scope *operator.Scope) []string {
	var columns []string
	for _, part := range p.parts {
		if part.named && !slices.Contains(runParts, part.text) && scope.Declared.Get(part.text) == nil {
			columns = append(columns, part.text)
		}
	}
	return columns
}

// CheckFixed reports the parts that would need a row.
func (p *Pattern) CheckFixed(c *operator.Checker) {
	for _, name := range p.Columns(c.Scope) {
		c.Parameter(p.Pos, name)
	}
}

// Path is a pattern bound to a run and a bus.
type Path struct {
	// Columns are those that the path depends on.
	Columns []int
	parts   []part
	values  []bus.Value // per part; null for text and columns
}

// Bind finds what each part stands for. schema is nil where there is no bus.
func (p *Pattern) Bind(env *operator.Env, schema bus.Schema) (*Path, error) {
	path := &Path{parts: slices.Clone(p.parts), values: make([]bus.Value, len(p.parts))}
	started := env.Run.Started.UTC()
	run := []string{strconv.FormatInt(env.Run.ID, 10), started.Format("2006-01-02"), started.Format("150405")}
	for i := range path.parts {
		part := &path.parts[i]
		part.column = -1
		switch argument, ofRun := env.Arguments.Get(part.text), slices.Index(runParts, part.text); {
		case !part.named:
		case ofRun >= 0:
			path.values[i] = bus.StringValue(run[ofRun])
		case argument != nil && schema.Index(part.text) >= 0:
			return nil, fault.New(fault.Setup, "{%s} in %s is both a parameter and a bus column; rename one of them", part.text, p.Text)
		case argument != nil:
			path.values[i] = argument.Value
		default:
			var err error
			if part.column, err = schema.Find(part.text); err != nil {
				return nil, fault.New(fault.Setup, "{%s} in %s is no parameter, and %w", part.text, p.Text, err)
			}
			path.Columns = append(path.Columns, part.column)
		}
	}
	return path, nil
}

// For returns the path of a row. batch may be nil where the path has no Columns.
func (p *Path) For(batch *bus.Batch, row int) (string, error) {
	var path strings.Builder
	for i, part := range p.parts {
		if !part.named {
			path.WriteString(part.text)
			continue
		}
		value, class := p.values[i], fault.BadPayload
		if part.column >= 0 {
			value, class = batch.Schema[part.column].Key(batch.At(row, part.column)), fault.BadData
		}
		if flaw := flawOf(value); flaw != "" {
			return "", fault.New(class, "{%s}: %s cannot be part of a path, because %s; give the path a value that can", part.text, value, flaw)
		}
		path.WriteString(value.Text())
	}
	return filepath.Clean(path.String()), nil
}

// flawOf admits only values with a character besides dots and spaces, so that
// no choice of neighbours can make "." or ".." of one.
func flawOf(value bus.Value) string {
	switch text := value.Text(); {
	case value.IsInvalid():
		return "it is not a value"
	case text == "":
		return "it is empty"
	case strings.ContainsAny(text, `/\`) || filepath.VolumeName(text) != "" || strings.Trim(text, ". ") == "":
		return "it could lead to another folder"
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "it holds a character that cannot be shown"
	}
	return ""
}

// Compression is ".gz" or ".zip" where the path ends so, in any case, and else empty.
func Compression(path string) string {
	if ending := strings.ToLower(filepath.Ext(path)); ending == ".gz" || ending == ".zip" {
		return ending
	}
	return ""
}

// Uncompressed is the path without its Compression.
func Uncompressed(path string) string { return path[:len(path)-len(Compression(path))] }

var formats = map[string]string{
	".csv": "csv", ".tsv": "csv", ".xml": "xml", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl",
	".xlsx": "xlsx", ".kvf": "kvf", ".bin": "binary",
}

// Extension is the ending of the uncompressed file's name, in lower case.
func (p *Pattern) Extension() string { return strings.ToLower(filepath.Ext(Uncompressed(p.Text))) }

// Format is the format that the path's ending stands for, or empty.
func (p *Pattern) Format() string { return formats[p.Extension()] }
