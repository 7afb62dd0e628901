package expression

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/millrace/millrace/engine/internal/bus"
)

// maxText is the longest text that padding or replacing may make.
const maxText = 64 << 20

var textTooLong = bus.Invalid("the result would be longer than 64 MB")

var (
	oneText      = []bus.Type{bus.String}
	twoTexts     = []bus.Type{bus.String, bus.String}
	textAndCount = []bus.Type{bus.String, bus.Int}
)

var texts = map[string]function{
	pipesAsConcat: {2, 2, joinText},
	"concat":      {1, unbounded, func(args []term) (term, error) { return concat(constant(bus.String, bus.StringValue("")), args), nil }},
	"concat_ws": {2, unbounded, func(args []term) (term, error) {
		err := expect(args, bus.String)
		return concat(args[0], args[1:]), err
	}},
	"upper": mapText(strings.ToUpper), "lower": mapText(strings.ToLower),
	"trim": trimming(strings.Trim), "ltrim": trimming(strings.TrimLeft), "rtrim": trimming(strings.TrimRight),
	"length": length, "len": length, "substr": substring, "substring": substring,
	"left": simple(bus.String, 2, textAndCount, func(a []bus.Value) bus.Value { return bus.StringValue(a[0].Str()[:offset(a[0].Str(), a[1].Int())]) }),
	"right": simple(bus.String, 2, textAndCount, func(a []bus.Value) bus.Value {
		if a[1].Int() == 0 {
			return bus.StringValue("")
		}
		return bus.StringValue(a[0].Str()[offset(a[0].Str(), -count(a[1])):])
	}),
	"lpad": padding(func(text, fill string) string { return fill + text }), "rpad": padding(func(text, fill string) string { return text + fill }),
	"replace":    simple(bus.String, 3, []bus.Type{bus.String, bus.String, bus.String}, replace),
	"split_part": simple(bus.String, 3, []bus.Type{bus.String, bus.String, bus.Int}, splitPart),
	"strpos": simple(bus.Int, 2, twoTexts, func(a []bus.Value) bus.Value {
		before, _, found := strings.Cut(a[0].Str(), a[1].Str())
		if !found {
			return bus.IntValue(0)
		}
		return bus.IntValue(int64(utf8.RuneCountInString(before)) + 1)
	}),
	"contains": testText(strings.Contains), "starts_with": testText(strings.HasPrefix), "ends_with": testText(strings.HasSuffix),
	"md5":        digest(func(data []byte) []byte { sum := md5.Sum(data); return sum[:] }),
	"sha256":     digest(func(data []byte) []byte { sum := sha256.Sum256(data); return sum[:] }),
	"json_value": simple(bus.String, 2, []bus.Type{bus.JSON, bus.String}, jsonValue),
}

var length = simple(bus.Int, 1, oneText, func(a []bus.Value) bus.Value { return bus.IntValue(int64(utf8.RuneCountInString(a[0].Str()))) })

var substring = simple(bus.String, 2, []bus.Type{bus.String, bus.Int, bus.Int}, func(a []bus.Value) bus.Value {
	text, skipped := a[0].Str(), count(a[1])-1
	if len(a) == 3 {
		if a[2].Int() < 0 {
			return invalid("a length cannot be %s", a[2])
		}
		text = text[:offset(text, max(0, skipped+count(a[2])))]
	}
	return bus.StringValue(text[offset(text, max(0, skipped)):])
})

// count bounds a number of characters, so that sums of them cannot overflow.
func count(v bus.Value) int64 { return min(max(v.Int(), -1<<40), 1<<40) }

// offset is where the first n characters end or, for a negative n, where the last -n begin.
func offset(text string, n int64) int {
	if n < 0 {
		n = max(0, n+int64(utf8.RuneCountInString(text)))
	}
	for at := range text {
		if n--; n < 0 {
			return at
		}
	}
	return len(text)
}

func mapText(change func(string) string) function {
	return simple(bus.String, 1, oneText, func(a []bus.Value) bus.Value { return bus.StringValue(change(a[0].Str())) })
}

func testText(test func(text, part string) bool) function {
	return simple(bus.Bool, 2, twoTexts, func(a []bus.Value) bus.Value { return bus.BoolValue(test(a[0].Str(), a[1].Str())) })
}

func trimming(trim func(text, characters string) string) function {
	return simple(bus.String, 1, twoTexts, func(a []bus.Value) bus.Value {
		if len(a) == 1 {
			return bus.StringValue(trim(a[0].Str(), " \t\r\n"))
		}
		return bus.StringValue(trim(a[0].Str(), a[1].Str()))
	})
}

// padding never cuts a text that is too long, though SQL's does.
func padding(join func(text, fill string) string) function {
	return simple(bus.String, 2, []bus.Type{bus.String, bus.Int, bus.String}, func(a []bus.Value) bus.Value {
		fill, lacking := " ", count(a[1])-int64(utf8.RuneCountInString(a[0].Str()))
		if len(a) == 3 {
			fill = a[2].Str()
		}
		switch {
		case lacking <= 0 || fill == "":
			return a[0]
		case lacking > maxText:
			return textTooLong
		}
		fill = strings.Repeat(fill, int(lacking)/utf8.RuneCountInString(fill)+1)
		return bus.StringValue(join(a[0].Str(), fill[:offset(fill, lacking)]))
	})
}

func replace(a []bus.Value) bus.Value {
	text, old, replacement := a[0].Str(), a[1].Str(), a[2].Str()
	switch {
	case old == "":
		return a[0]
	case len(replacement) > len(old) && len(text)+strings.Count(text, old)*(len(replacement)-len(old)) > maxText:
		return textTooLong
	}
	return bus.StringValue(strings.ReplaceAll(text, old, replacement))
}

func splitPart(a []bus.Value) bus.Value {
	parts, n := []string{a[0].Str()}, count(a[2])
	if a[1].Str() != "" {
		parts = strings.Split(a[0].Str(), a[1].Str())
	}
	if n == 0 {
		return bus.Invalid("parts count from 1, or from -1 at the end")
	} else if n < 0 {
		n += int64(len(parts)) + 1
	}
	if n < 1 || n > int64(len(parts)) {
		return bus.StringValue("")
	}
	return bus.StringValue(parts[n-1])
}

func joinText(args []term) (term, error) {
	if args[0].typ == bus.Bool || args[1].typ == bus.Bool {
		return term{}, errors.New("cannot join text and a condition; write OR between conditions")
	}
	return binary(bus.String, args[0], args[1], func(x, y bus.Value) bus.Value { return bus.StringValue(x.Text() + y.Text()) }), nil
}

// concat leaves nulls out, as PostgreSQL and SQL Server do.
func concat(separator term, parts []term) term {
	var text []byte
	return term{typ: bus.String, eval: func(b *bus.Batch, row int) bus.Value {
		between, before := separator.eval(b, row), ""
		if !present(between) {
			return between
		}
		text = text[:0]
		for _, part := range parts {
			if v := part.eval(b, row); v.IsInvalid() {
				return v
			} else if present(v) {
				text, before = v.AppendText(append(text, before...)), between.Str()
			}
		}
		return bus.StringValue(string(text))
	}}
}

func digest(sum func([]byte) []byte) function {
	return function{1, 1, func(args []term) (term, error) {
		return unary(bus.String, args[0], func(v bus.Value) bus.Value {
			if v.Type() != bus.Bytes {
				v = bus.StringValue(v.Text())
			}
			return bus.StringValue(hex.EncodeToString(sum(v.Bytes())))
		}), nil
	}}
}

var pathSteps = strings.NewReplacer("[", ".", "]", "")

func jsonValue(a []bus.Value) bus.Value {
	found := gjson.Parse(a[0].Str())
	for step := range strings.FieldsFuncSeq(pathSteps.Replace(strings.TrimPrefix(a[1].Str(), "$")), func(r rune) bool { return r == '.' }) {
		found = found.Get(gjson.Escape(step))
	}
	switch found.Type {
	case gjson.Null:
		return bus.Null
	case gjson.String:
		return bus.StringValue(found.Str)
	default:
		return bus.StringValue(strings.TrimSpace(found.Raw))
	}
}
