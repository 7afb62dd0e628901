package encode

import (
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/shape"
)

const widestIndent = 16

// Indent is the setting of one level of indentation.
type Indent string

// Form implements config.Former.
func (*Indent) Form() config.Form { return config.Like[string]("number or `tab`") }

// DecodeNode implements config.Decoder.
func (i *Indent) DecodeNode(n *config.Node, problems *config.Problems) {
	switch spaces, err := strconv.Atoi(n.Text); {
	case err == nil && spaces >= 0 && spaces <= widestIndent:
		*i = Indent(strings.Repeat(" ", spaces))
	case n.Text == "tab" || n.Text == `\t`:
		*i = "\t"
	case n.Text == "true":
		*i = "  "
	case n.Text == "false" || n.Text == "none":
		*i = ""
	case n.Kind == config.Scalar && strings.Trim(n.Text, " \t") == "":
		*i = Indent(n.Text)
	default:
		problems.Add(n.Pos, "indent must be a number of spaces up to %d, or tab", widestIndent)
	}
}

func (s *Settings) indentOr(usual string) string {
	if s.Indent == nil {
		return usual
	}
	return string(*s.Indent)
}

var (
	errSecondRecord = fault.New(fault.BadData, "single is set, and a second record arrived; put a {column} that tells records apart in the path")
	errNoRecord     = fault.New(fault.BadData, "single is set, and there is no record")
)

// checkValues calls check with every value of a node, and names the column and the record of one that fails.
func checkValues(d *shape.Document, n *shape.Node, check func(bus.Value) error) error {
	if n.Field.Kind == shape.Value {
		if t := n.Value.Type(); t != bus.String && t != bus.JSON {
			return nil
		}
		if err := check(n.Value); err != nil {
			return badValue(d.Batch, d.Row, n.Field.ColumnName, err)
		}
	}
	for i := range n.Children {
		if err := checkValues(d, &n.Children[i], check); err != nil {
			return err
		}
	}
	return nil
}

func (s *sink) checkValue(v bus.Value) error { return checkText(s.charset, v) }
