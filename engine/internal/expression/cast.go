package expression

import (
	"fmt"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

var sqlTypes = map[string]bus.Type{
	"boolean": bus.Bool, "integer": bus.Int, "bigint": bus.Int, "numeric": bus.Decimal, "text": bus.String, "varchar": bus.String,
}

func castTarget(name string) bus.Type {
	name = strings.ToLower(name)
	return max(sqlTypes[name], bus.TypeNamed(name))
}

func (t term) isTextLiteral() bool { return t.literal && t.typ == bus.String }

func (t term) becomes(target bus.Type) bool {
	return t.isTextLiteral() || bus.Common(t.typ, target) == target
}

// as converts a term exactly. A literal that does not fit is an error now, and not at the first row.
func (t term) as(target bus.Type) (term, error) {
	switch {
	case t.typ == target:
		return t, nil
	case t.literal:
		v, err := bus.Convert(t.eval(nil, 0), target)
		if err != nil {
			return t, fmt.Errorf("got a wrong value: %w", err)
		}
		return constant(target, v), nil
	}
	return unary(target, t, func(v bus.Value) bus.Value { return orInvalid(bus.Convert(v, target)) }), nil
}

// unify brings terms to one type in place. With mixNumbers, ints and decimals stay as they are.
func unify(terms []term, mixNumbers bool) (common bus.Type, err error) {
	textLiteral := false
	for _, t := range terms {
		switch next := bus.Common(common, t.typ); {
		case t.isTextLiteral():
			textLiteral = true
		case next == bus.Untyped && t.typ != bus.Untyped:
			return 0, fmt.Errorf("cannot mix %s and %s; convert one side, as in %s(...)", common, t.typ, castHint(common, t.typ))
		default:
			common = next
		}
	}
	if common == bus.Untyped && textLiteral {
		common = bus.String
	}
	for i, t := range terms {
		if mixNumbers && common == bus.Decimal && t.typ == bus.Int {
			continue
		}
		if terms[i], err = t.as(common); err != nil {
			return 0, err
		}
	}
	return common, nil
}

func castHint(a, b bus.Type) bus.Type {
	if a == bus.String {
		return b
	}
	return a
}

func casts() map[string]function {
	named := func(args []term) bus.Type { return bus.TypeNamed(args[1].eval(nil, 0).Str()) }
	all := map[string]function{
		"CAST":     {2, 2, func(args []term) (term, error) { return cast(args[0], named(args), false) }},
		"TRY_CAST": {2, 2, func(args []term) (term, error) { return cast(args[0], named(args), true) }},
	}
	for _, name := range bus.TypeNames() {
		all[name] = function{1, 1, func(args []term) (term, error) { return cast(args[0], bus.TypeNamed(name), false) }}
	}
	return all
}

// cast is exact, except that it takes the date or the time of day out of a timestamp.
func cast(arg term, target bus.Type, nullIfUnfit bool) (term, error) {
	switch {
	case !bus.Converts(arg.typ, target) && (target != bus.Time || !arg.typ.Dated()):
		return arg, fmt.Errorf("cannot convert %s to %s", arg.typ, target)
	case arg.literal && !nullIfUnfit:
		converted, err := arg.as(target)
		converted.literal = false
		return converted, err
	}
	return unary(target, arg, func(v bus.Value) bus.Value {
		if v.Type().Dated() && v.Finite() && (target == bus.Date || target == bus.Time) && v.Type() != target {
			return bus.FromTime(target, v.Time())
		}
		converted, err := bus.Convert(v, target)
		if err != nil && nullIfUnfit {
			return bus.Null
		}
		return orInvalid(converted, err)
	}), nil
}
