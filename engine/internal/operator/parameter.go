package operator

import (
	"slices"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/names"
)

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
