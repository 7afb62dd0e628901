package operator

import (
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
)

// TypeName is a setting that names a bus type. Its zero value is bus.Untyped.
type TypeName struct{ bus.Type }

// Form implements config.Former.
func (*TypeName) Form() config.Form { return config.Form{Enum: bus.TypeNames()} }

// DecodeNode implements config.Decoder.
func (t *TypeName) DecodeNode(n *config.Node, problems *config.Problems) {
	if t.Type = bus.TypeNamed(n.Text); t.Type == bus.Untyped {
		problems.Add(n.Pos, "there is no type %q%s", n.Text, names.Hint(n.Text, bus.TypeNames()))
	}
}

// Constant is a value written in a file. A list or mapping is JSON.
type Constant struct {
	Value bus.Value
	Pos   config.Pos
}

// Form implements config.Former.
func (*Constant) Form() config.Form { return config.Form{Name: "constant"} }

// DecodeNode implements config.Decoder.
func (c *Constant) DecodeNode(n *config.Node, problems *config.Problems) {
	c.Pos = n.Pos
	switch value, isBool := n.Bool(); {
	case n.Kind == config.Null:
	case n.Kind != config.Scalar:
		c.Value = bus.JSONValue(string(n.AppendJSON(nil)))
	case isBool:
		c.Value = bus.BoolValue(value)
	case n.IsNumber():
		var err error
		if c.Value, err = bus.Parse(bus.Decimal, n.Text); err != nil {
			problems.Add(n.Pos, "%v", err)
		} else if whole, err := bus.Convert(c.Value, bus.Int); err == nil && !strings.Contains(n.Text, ".") {
			c.Value = whole
		}
	default:
		c.Value = bus.StringValue(n.Text)
	}
}

// As converts the constant in place, and reports one that does not fit.
func (c *Constant) As(t bus.Type, problems *config.Problems) {
	var err error
	if c.Value, err = bus.Convert(c.Value, t); err != nil {
		problems.Add(c.Pos, "%v", err)
	}
}

// Parameter is a parameter that a project declares.
type Parameter struct {
	config.Place
	Type    TypeName   `yaml:"type" short:"true" default:"string" doc:"The bus type of its value."`
	Default *Constant  `yaml:"default" doc:"The value when a job gives none. Without a default the parameter is required."`
	Values  []Constant `yaml:"values" doc:"The only values that it may take."`
}

// Check converts the default and the values to the parameter's type.
func (p *Parameter) Check(problems *config.Problems) {
	for i := range p.Values {
		p.Values[i].As(p.Type.Type, problems)
	}
	if p.Default != nil {
		p.Default.As(p.Type.Type, problems)
		if err := p.Allows(p.Default.Value); err != nil {
			problems.Add(p.Default.Pos, "%v", err)
		}
	}
}

// Texts lists the allowed values as text.
func (p *Parameter) Texts() []string {
	texts := make([]string, len(p.Values))
	for i, c := range p.Values {
		texts[i] = c.Value.KeyText()
	}
	return texts
}

// Allows fails for a value that is not among Values.
func (p *Parameter) Allows(v bus.Value) error {
	if len(p.Values) == 0 || slices.Contains(p.Texts(), v.KeyText()) {
		return nil
	}
	return fault.New(fault.BadPayload, "%s is not allowed%s", v, names.Hint(v.Text(), p.Texts()))
}

// Argument is the value of a parameter in one run.
type Argument struct {
	Name  string
	Type  bus.Type
	Value bus.Value
}

// Arguments are the values of all declared parameters.
type Arguments []Argument

// Get returns an argument, or nil.
func (a Arguments) Get(name string) *Argument {
	if i := slices.IndexFunc(a, func(argument Argument) bool { return argument.Name == name }); i >= 0 {
		return &a[i]
	}
	return nil
}

// Key is equal for equal arguments.
func (a Arguments) Key() string {
	var key []byte
	for _, argument := range a {
		key = bus.AppendKey(bus.AppendKey(key, bus.StringValue(argument.Name)), argument.Value)
	}
	return string(key)
}

// Choice is a name, or a parameter that gives one.
type Choice struct {
	config.Place
	Name      string `yaml:"name" short:"true" doc:"The name itself."`
	Parameter string `yaml:"parameter" doc:"A parameter with values, which gives the name."`
}

// Form implements config.Former.
func (Choice) Form() config.Form {
	type choice Choice // the same settings, without this method
	return config.Like[choice]("name, or `{parameter: p}`")
}

// In returns the name that the choice stands for in a run.
func (c Choice) In(arguments Arguments) string {
	if c.Parameter == "" {
		return c.Name
	}
	return arguments.Get(c.Parameter).Value.KeyText()
}

// String is equal for choices that always agree.
func (c Choice) String() string {
	if c.Parameter == "" {
		return c.Name
	}
	return "{parameter: " + c.Parameter + "}"
}
