package expression

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

type tokenKind uint8

const (
	symbol tokenKind = iota
	word
	quotedName
	literal
)

type token struct {
	kind tokenKind
	// text is a name without its quotes or @, and anything else as written.
	text  string
	value bus.Value
	// at is the byte offset in the source.
	at int
}

// The groups are: space or comment, number, word, quoted, symbol.
var tokenPattern = regexp.MustCompile(`^(?:(\s+|--[^\n]*|/\*(?s:.*?)\*/)` +
	`|((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)` +
	`|(@?[\pL_][\pL\pM\pN_$]*)` +
	`|('(?:[^']|'')*'|"(?:[^"\\]|\\.)*"|` + "`(?:[^`]|``)+`" + `)` +
	`|(<=|>=|<>|!=|==|&&|\|\||\?\?|::|[-+*/%<>=!?:,()\[\]]))`)

var bareDate = regexp.MustCompile(`^\d{4}-\d\d-\d\d\b`)

// scan reads literals itself, since expr would pass numbers through float64.
func scan(source string) ([]token, error) {
	if len(source) > MaxLength {
		return nil, errors.New("an expression may be at most 64 kB long; split it, or use a lookup")
	}
	var tokens []token
	for at := 0; at < len(source); {
		match := tokenPattern.FindStringSubmatch(source[at:])
		if match == nil {
			return nil, unreadable(source, at)
		}
		t, err := token{text: match[0], at: at}, error(nil)
		switch at += len(match[0]); {
		case match[1] != "":
			continue
		case bareDate.MatchString(source[t.at:]):
			return nil, fmt.Errorf("%s would be a subtraction; write a date in single quotes, after DATE where nothing gives its type", bareDate.FindString(source[t.at:]))
		case match[2] != "":
			t.kind = literal
			t.value, err = numberLiteral(t.text)
		case match[3] != "":
			t.kind = word
			if name, ok := strings.CutPrefix(t.text, "@"); ok {
				t.kind, t.text = quotedName, name
			}
		case match[4] != "":
			err = t.unquote()
		}
		if err != nil {
			return nil, err
		}
		tokens = append(tokens, t)
	}
	if len(tokens) == 0 {
		return nil, errors.New("the expression is empty")
	}
	return tokens, nil
}

func numberLiteral(text string) (bus.Value, error) {
	if len(text) > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9' {
		return bus.Null, fmt.Errorf(`%s would lose its leading zero; text needs quotes of its own inside YAML's, as in "'%[1]s'"`, text)
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return bus.IntValue(n), nil
	}
	return bus.Parse(bus.Decimal, text)
}

func (t *token) unquote() error {
	quote := t.text[:1]
	inner := strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
	switch quote {
	case "`":
		t.kind, t.text = quotedName, inner
	case "'":
		t.kind, t.value = literal, bus.StringValue(inner)
	default:
		text, err := strconv.Unquote(t.text)
		if err != nil {
			return fmt.Errorf("%s has a line break or an unknown escape; write it in single quotes, where a backslash is itself", t.text)
		}
		t.kind, t.value = literal, bus.StringValue(text)
	}
	return nil
}

func unreadable(source string, at int) error {
	switch c := []rune(source[at:])[0]; c {
	case '\'', '"', '`':
		return fmt.Errorf("the quote at character %d is not closed", character(source, at))
	case '.':
		return fmt.Errorf("unexpected \".\" at character %d; write a name that holds a dot in backquotes", character(source, at))
	default:
		return fmt.Errorf("unexpected %q at character %d", string(c), character(source, at))
	}
}

func character(source string, at int) int { return len([]rune(source[:at])) + 1 }
