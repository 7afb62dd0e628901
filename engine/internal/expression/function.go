package expression

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/names"
)

// function is a function, an operator or one of SQL's forms.
type function struct {
	least, most int
	// build checks the arguments' types. Its error continues a sentence that starts with the function's name.
	build func(args []term) (term, error)
}

const unbounded = math.MaxInt

var functions = func() map[string]function {
	all := map[string]function{"now": {}, "today": {}} // the compiler knows the time
	for _, family := range []map[string]function{logic, comparisons, numbers, texts, patterns, dates, casts()} {
		maps.Copy(all, family)
	}
	return all
}()

func functionNamed(name string) (function, error) {
	if f, ok := functions[name]; ok {
		return f, nil
	}
	if slices.Contains([]string{"count", "sum", "min", "max", "avg"}, name) {
		return function{}, fmt.Errorf("an expression sees one row; for %s over rows use the operator group, and within a row least or greatest", name)
	}
	callable := slices.DeleteFunc(slices.Sorted(maps.Keys(functions)), func(name string) bool {
		return !unicode.IsLower(rune(name[0])) || strings.Contains(name, " ")
	})
	return function{}, fmt.Errorf("there is no function %q%s", name, names.Hint(name, callable))
}

func displayName(name string) string {
	return strings.NewReplacer("prefix ", "", pipesAsConcat, "||", "==", "=", "CASE OF", "CASE").Replace(name)
}

func (f function) arity() string {
	switch {
	case f.most == 1:
		return "1 argument"
	case f.least == f.most:
		return fmt.Sprintf("%d arguments", f.least)
	case f.most == unbounded:
		return fmt.Sprintf("%d or more arguments", f.least)
	}
	return fmt.Sprintf("%d to %d arguments", f.least, f.most)
}

// simple is a function of fixed types, whose last parameters may be left out.
func simple(result bus.Type, least int, parameters []bus.Type, run func(args []bus.Value) bus.Value) function {
	return function{least, len(parameters), func(args []term) (term, error) {
		return strict(result, args, run), expect(args, parameters...)
	}}
}

// expect converts each argument in place to its parameter's type, where that needs no cast.
func expect(args []term, parameters ...bus.Type) error {
	for i := range min(len(args), len(parameters)) {
		// Numbers from JSON are decimals, so a whole one must do as a count.
		if want := parameters[i]; !args[i].becomes(want) && (want != bus.Int || args[i].typ != bus.Decimal) {
			return fmt.Errorf("needs a value of type %s, and got %s; convert it with %[1]s(...)", want, args[i].typ)
		}
		var err error
		if args[i], err = args[i].as(parameters[i]); err != nil {
			return err
		}
	}
	return nil
}

func present(v bus.Value) bool { return v.Type() != bus.Untyped }

// spread chooses the result where an operand is not present: a failure, else null, else absent.
func spread(a, b bus.Value) bus.Value {
	if a.IsInvalid() || present(b) || !present(a) && b.IsAbsent() {
		return a
	}
	return b
}

// strict is a term that runs only where every argument is present.
func strict(result bus.Type, args []term, run func(args []bus.Value) bus.Value) term {
	values := make([]bus.Value, len(args))
	return term{typ: result, eval: func(b *bus.Batch, row int) bus.Value {
		missing := bus.BoolValue(true)
		for i := range args {
			if values[i] = args[i].eval(b, row); !present(values[i]) {
				missing = spread(missing, values[i])
			}
		}
		if !present(missing) {
			return missing
		}
		return run(values)
	}}
}

func unary(result bus.Type, arg term, run func(v bus.Value) bus.Value) term {
	return term{typ: result, eval: func(b *bus.Batch, row int) bus.Value {
		v := arg.eval(b, row)
		if !present(v) {
			return v
		}
		return run(v)
	}}
}

func binary(result bus.Type, left, right term, run func(x, y bus.Value) bus.Value) term {
	return term{typ: result, eval: func(b *bus.Batch, row int) bus.Value {
		x, y := left.eval(b, row), right.eval(b, row)
		if !present(x) || !present(y) {
			return spread(x, y)
		}
		return run(x, y)
	}}
}

func invalid(format string, args ...any) bus.Value { return bus.Invalid(fmt.Sprintf(format, args...)) }

func orInvalid(v bus.Value, err error) bus.Value {
	if err != nil {
		return bus.Invalid(err.Error())
	}
	return v
}

// fixedText reads an argument that is needed before any row: a pattern, a format, a unit or a zone.
func fixedText(arg term, what string) (string, error) {
	if !arg.fixed || arg.eval(nil, 0).Type() != bus.String {
		return "", fmt.Errorf("needs its %s as text in quotes, or as a parameter", what)
	}
	return arg.eval(nil, 0).Str(), nil
}
