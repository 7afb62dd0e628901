package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on one file.
const (
	MaxFileBytes = 1 << 20
	MaxDepth     = 100
	// MaxNodes counts values with every alias expanded.
	MaxNodes = 200_000
	MaxKeys  = 10_000
)

// ReadText reads a small text file as editors save it: a byte order mark is
// honoured and dropped, and CRLF becomes LF.
func ReadText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), MaxFileBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > MaxFileBytes:
		return "", errors.New("the file is larger than 1 MiB; split it")
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
}

// Parse reads one YAML document, and expands ${NAME} and ${NAME:-default} in
// its values afterwards, so that a variable cannot change its structure. It
// returns nil if the text is not YAML.
func Parse(file, text string, problems *Problems) *Node {
	p := &nodeParser{file: file, problems: problems, anchors: map[string]anchor{}}
	tokens := lexer.Tokenize(text)
	if deep := tooDeep(tokens); deep != nil {
		problems.Add(p.pos(deep), "values nest deeper than %d levels", MaxDepth)
		return nil
	}
	if at, problem := tooCostly(tokens); at != nil {
		problems.Add(p.pos(at), "%s", problem)
		return nil
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil {
		// The library's own text quotes the source, which may hold a password.
		at, message := Pos{file, 1, 1}, "the file cannot be parsed"
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			at, message = p.pos(syntax.GetToken()), syntax.GetMessage()
		}
		problems.Add(at, "not valid YAML: %s", explain(message, text, at))
		return nil
	}
	var root *Node
	for _, doc := range parsed.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		}
		if root != nil {
			problems.Add(p.pos(doc.Body.GetToken()), "a second YAML document begins here; a file holds one")
			return nil
		}
		root = p.node(doc.Body, 0)
	}
	if p.refused {
		return nil
	}
	if root == nil {
		return &Node{Pos: Pos{file, 1, 1}}
	}
	return root
}

// tooDeep finds runaway nesting before the parser, whose cost grows with its square.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > MaxDepth {
			return t
		}
	}
	return nil
}

// tooCostly finds what would keep the parser busy for long: its cost grows with the
// square of a mapping's keys, and it gives each value a copy of all the keys above it.
func tooCostly(tokens token.Tokens) (*token.Token, string) {
	const mostPathBytes = 32 << 20
	type key struct{ brackets, column, pathBytes int }
	above := []key{{brackets: math.MinInt}}
	brackets, keys, pathBytes := 0, 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		}
		isKey := t.NextType() == token.MappingValueType
		for last := above[len(above)-1]; last.brackets > brackets ||
			isKey && last.brackets == brackets && (brackets > 0 || last.column >= t.Position.Column); last = above[len(above)-1] {
			above = above[:len(above)-1]
		}
		if isKey {
			keys++
			above = append(above, key{brackets, t.Position.Column, above[len(above)-1].pathBytes + len(t.Value)})
		}
		if pathBytes += above[len(above)-1].pathBytes; pathBytes > mostPathBytes {
			return t, "the keys above this value are too long for so many values; shorten them"
		} else if keys > MaxKeys {
			return t, fmt.Sprintf("the file has more than %d keys; split it", MaxKeys)
		}
	}
	return nil, ""
}

type anchor struct {
	node *Node
	size int
}

type nodeParser struct {
	file     string
	problems *Problems
	anchors  map[string]anchor
	size     int
	refused  bool
}

func (p *nodeParser) pos(t *token.Token) Pos {
	if t == nil || t.Position == nil {
		return Pos{p.file, 1, 1}
	}
	return Pos{p.file, t.Position.Line, t.Position.Column}
}

func (p *nodeParser) refuse(at Pos, format string, args ...any) *Node {
	if !p.refused {
		p.problems.Add(at, format, args...)
	}
	p.refused = true
	return &Node{Pos: at}
}

func (p *nodeParser) node(source ast.Node, depth int) *Node {
	if source == nil {
		return &Node{Pos: p.pos(nil)}
	}
	at := p.pos(source.GetToken())
	if p.size++; p.size > MaxNodes || depth > MaxDepth {
		return p.refuse(at, "the file expands to more than %d values or %d levels; use fewer aliases", MaxNodes, MaxDepth)
	}
	switch n := source.(type) {
	case *ast.AnchorNode:
		before := p.size
		value := p.node(n.Value, depth)
		p.anchors[n.Name.GetToken().Value] = anchor{value, p.size - before + len(value.Text)/64}
		return value
	case *ast.AliasNode:
		target, known := p.anchors[n.Value.GetToken().Value]
		if p.size += target.size; !known || p.size > MaxNodes {
			return p.refuse(at, "this alias has no anchor above it, or expands the file past %d values", MaxNodes)
		}
		return target.node
	case *ast.TagNode:
		value := *p.node(n.Value, depth)
		if value.Quoted = true; n.Start.Value != "!!str" {
			return p.refuse(at, "YAML tags are not read; put a value that starts with ! in quotes")
		}
		return &value
	case *ast.MappingNode:
		return p.mapping(at, n.Values, depth)
	case *ast.MappingValueNode:
		return p.mapping(at, []*ast.MappingValueNode{n}, depth)
	case *ast.SequenceNode:
		list := &Node{Pos: at, Kind: List}
		for _, item := range n.Values {
			list.Items = append(list.Items, p.node(item, depth+1))
		}
		return list
	case *ast.NullNode:
		return &Node{Pos: at}
	case *ast.LiteralNode:
		return &Node{Pos: at, Kind: Scalar, Text: p.expand(at, n.Value.Value), Quoted: true}
	default:
		t := source.GetToken()
		return &Node{Pos: at, Kind: Scalar, Text: p.expand(at, t.Value), Quoted: t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType}
	}
}

func (p *nodeParser) mapping(at Pos, pairs []*ast.MappingValueNode, depth int) *Node {
	mapping, seen := &Node{Pos: at, Kind: Mapping}, map[string]bool{}
	add := func(key, value *Node) {
		if !seen[key.Text] {
			seen[key.Text], mapping.Keys, mapping.Items = true, append(mapping.Keys, key), append(mapping.Items, value)
		}
	}
	var merged []*Node
	for _, pair := range pairs {
		written := pair.Key.GetToken()
		if explicit, ok := pair.Key.(*ast.MappingKeyNode); ok && explicit.Value != nil {
			written = explicit.Value.GetToken()
		}
		key := &Node{Pos: p.pos(written), Kind: Scalar, Text: written.Value, Quoted: true}
		switch value := p.node(pair.Value, depth+1); {
		case strings.HasPrefix(key.Text, noBreakSpace):
			p.refuse(key.Pos, "%s", indentedWithNoBreakSpace)
		case pair.Key.IsMergeKey() && value.Kind == Scalar:
			p.refuse(key.Pos, "<< takes a mapping, as in <<: *name")
		case pair.Key.IsMergeKey() && value.Kind == List:
			merged = append(merged, value.Items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, value)
		case seen[key.Text]:
			p.problems.Add(key.Pos, "%q is set twice; keep one", key.Text)
		default:
			add(key, value)
		}
	}
	if len(mapping.Keys) > 0 {
		mapping.Pos = mapping.Keys[0].Pos
	}
	for _, other := range merged {
		for i, key := range other.Keys {
			add(key, other.Items[i])
		}
	}
	return mapping
}

// A variable after a dollar sign is left alone: it is the inside of a dollar-quoted string.
var variable = regexp.MustCompile(`(\$?)\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

func (p *nodeParser) expand(at Pos, text string) string {
	return variable.ReplaceAllStringFunc(text, func(whole string) string {
		parts := variable.FindStringSubmatch(whole)
		value, set := os.LookupEnv(parts[2])
		switch {
		case parts[1] != "":
			return whole
		case value == "" && parts[3] != "":
			return parts[3][2:]
		case !set:
			p.problems.Add(at, "the environment variable %s is not set; set it, or write ${%[1]s:-default}", parts[2])
		}
		return value
	})
}
