package expression

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

var patterns = map[string]function{
	"LIKE":        matching(bus.Bool, 2, func(pattern string) string { return "(?s)" + fromLike(pattern) }, matches),
	"ILIKE":       matching(bus.Bool, 2, func(pattern string) string { return "(?is)" + fromLike(pattern) }, matches),
	"regexp_like": matching(bus.Bool, 2, strings.Clone, matches),
	"regexp_substr": matching(bus.String, 2, strings.Clone, func(pattern *regexp.Regexp, a []bus.Value) bus.Value {
		found := pattern.FindStringSubmatch(a[0].Str())
		if found == nil {
			return bus.Null
		}
		return bus.StringValue(found[min(1, len(found)-1)])
	}),
	"regexp_replace": matching(bus.String, 3, strings.Clone, func(pattern *regexp.Regexp, a []bus.Value) bus.Value {
		return bus.StringValue(pattern.ReplaceAllString(a[0].Str(), groupReferences.Replace(a[2].Str())))
	}),
}

// groupReferences turns SQL's \1 into Go's ${1}, and keeps a dollar a dollar.
var groupReferences = func() *strings.Replacer {
	pairs := []string{"$", "$$", `\\`, `\`}
	for group := range 10 {
		pairs = append(pairs, fmt.Sprintf(`\%d`, group), fmt.Sprintf("${%d}", group))
	}
	return strings.NewReplacer(pairs...)
}()

func matches(pattern *regexp.Regexp, a []bus.Value) bus.Value {
	return bus.BoolValue(pattern.MatchString(a[0].Str()))
}

func matching(result bus.Type, arity int, translate func(string) string, run func(*regexp.Regexp, []bus.Value) bus.Value) function {
	return function{arity, arity, func(args []term) (term, error) {
		text, err := fixedText(args[1], "pattern")
		if err != nil {
			return term{}, fmt.Errorf("%w; to search for a column's value, use contains, starts_with or ends_with", err)
		}
		pattern, err := regexp.Compile(translate(text))
		if err != nil {
			return term{}, fmt.Errorf("cannot use its pattern: %w", err)
		}
		return strict(result, args, func(a []bus.Value) bus.Value { return run(pattern, a) }), expect(args, bus.String, bus.String, bus.String)
	}}
}

var likeParts = regexp.MustCompile(`(?s)\\.|.`)

func fromLike(pattern string) string {
	return "^" + likeParts.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "%":
			return ".*"
		case part == "_":
			return "."
		case len(part) > 1 && part[0] == '\\':
			part = part[1:]
		}
		return regexp.QuoteMeta(part)
	}) + "$"
}
