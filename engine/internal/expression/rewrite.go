package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

// rewriter turns SQL's spellings into expr's. Names and literals become numbered
// identifiers; CASE and CAST become calls; a predicate such as "x LIKE y" becomes "x in LIKE(y)".
type rewriter struct {
	source, pipes string
	rest          []token
	current       token
	// afterOperand tells a keyword from a column of the same name.
	afterOperand bool
	// open holds, for each bracket in the output, what it waits for: a bracket, a keyword, or implied.
	open []string

	table tokenTable
	out   []byte
	from  []token // for each byte of out
}

// implied marks a bracket that ends with the comparison that it is in.
const implied = ""

func (r *rewriter) run() error {
	for len(r.rest) > 0 {
		r.current, r.rest = r.rest[0], r.rest[1:]
		step := r.operand
		if r.afterOperand {
			step = r.operator
		}
		if err := step(r.current.spelling()); err != nil {
			return err
		}
	}
	if !r.afterOperand {
		return errors.New("the expression ends too early")
	}
	if r.closeImplied(); len(r.open) > 0 {
		return fmt.Errorf("the expression ends where it needs %s", strings.ReplaceAll(r.waiting(), " ", " or "))
	}
	return nil
}

// spelling is a keyword in capitals or a symbol, and empty for a literal or a quoted name.
func (t token) spelling() string {
	if t.kind == literal || t.kind == quotedName {
		return ""
	}
	return strings.ToUpper(t.text)
}

var wordLiterals = map[string]bus.Value{"TRUE": bus.BoolValue(true), "FALSE": bus.BoolValue(false), "NULL": bus.Null, "NIL": bus.Null}

func (r *rewriter) operand(spelling string) error {
	value, isLiteral := wordLiterals[spelling]
	switch {
	case isLiteral:
		r.emitOperand(r.table.add(token{kind: literal, text: spelling, value: value}))
	case spelling == "NOT":
		r.begin("not (", implied)
	case spelling == "(":
		r.begin("(", ")")
	case spelling == "-" || spelling == "+" || spelling == "!":
		r.emit(spelling)
	case spelling == "CASE" && r.accept("WHEN"):
		r.call("CASE", "THEN")
	case spelling == "CASE":
		r.call("CASE OF", "WHEN")
	case (spelling == "CAST" || spelling == "TRY_CAST") && r.accept("("):
		r.call(spelling, "AS")
	case r.current.kind == symbol:
		return r.unexpected(r.current)
	case r.current.kind == word && r.accept("("):
		return r.function(strings.ToLower(spelling))
	case r.current.kind == word && castTarget(spelling) != bus.Untyped && len(r.rest) > 0 && r.rest[0].value.Type() == bus.String:
		r.emitOperand(r.table.add(r.rest[0]) + "." + castTarget(spelling).String())
		r.rest = r.rest[1:]
	default:
		r.emitOperand(r.table.add(r.current))
	}
	return nil
}

func (r *rewriter) function(name string) error {
	if r.call(name, ")"); r.accept(")") {
		r.end()
	}
	_, err := functionNamed(name)
	return err
}

var infix = map[string]string{
	"=": "==", "==": "==", "<>": "!=", "!=": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">=",
	"+": "+", "-": "-", "*": "*", "/": "/", "%": "%", "??": "??",
}

var connectives = map[string]string{"AND": "and", "&&": "and", "OR": "or", ",": ",", "?": "?", ":": ":"}

var afterCaseWord = map[string]string{"WHEN": "THEN", "THEN": "WHEN ELSE END", "ELSE": "END"}

func (r *rewriter) operator(spelling string) error {
	switch {
	case infix[spelling] != "":
		r.emit(infix[spelling])
		return nil
	case spelling == "||":
		if r.pipes == pipesAsOr && !slices.Contains(r.open, "AND") {
			r.closeImplied()
		}
		r.emit(r.pipes)
		return nil
	case spelling == "::":
		return r.typeName(".")
	case spelling == "IS" || spelling == "NOT" || predicates[spelling] != "":
		return r.predicate(spelling)
	}
	r.closeImplied()
	awaited := slices.Contains(strings.Fields(r.waiting()), spelling)
	switch {
	case awaited && spelling == "AND":
		r.proceed(implied)
	case awaited && spelling == "AS":
		r.proceed(")")
		return r.typeName("")
	case awaited && afterCaseWord[spelling] != "":
		r.proceed(afterCaseWord[spelling])
	case awaited:
		r.end()
	case connectives[spelling] != "" && (spelling != "," || r.waiting() == ")" || r.waiting() == "]"):
		r.emit(connectives[spelling])
	default:
		return r.unexpected(r.current)
	}
	return nil
}

var predicates = map[string]string{
	"IN": "IN", "BETWEEN": "BETWEEN", "LIKE": "LIKE", "ILIKE": "ILIKE",
	"MATCHES": "regexp_like", "CONTAINS": "contains", "STARTSWITH": "starts_with", "ENDSWITH": "ends_with",
}

func (r *rewriter) predicate(spelling string) error {
	if spelling == "NOT" && len(r.rest) > 0 && predicates[r.rest[0].spelling()] != "" {
		spelling, r.rest = r.rest[0].spelling(), r.rest[1:]
		r.emit("not")
	} else if spelling == "IS" && r.accept("NOT") {
		r.emit("not")
	}
	switch r.emit("in"); {
	case spelling == "IS" && (r.accept("NULL") || r.accept("NIL")):
		r.emitOperand(r.callee("IS NULL") + "()")
	case spelling == "IS" && r.accept("TRUE"):
		r.emitOperand(r.callee("IS TRUE") + "()")
	case spelling == "IS" && r.accept("FALSE"):
		r.emitOperand(r.callee("IS FALSE") + "()")
	case spelling == "IS" && r.accept("DISTINCT") && r.accept("FROM"):
		r.call("IS DISTINCT FROM", implied)
	case spelling == "IN" && r.accept("("):
		r.call("IN", ")")
	case spelling == "IN" && r.accept("["):
		r.call("IN", "]")
	case spelling == "BETWEEN":
		r.call(spelling, "AND")
	case spelling != "IN" && predicates[spelling] != "":
		r.call(predicates[spelling], implied)
	default:
		return r.unexpected(r.current)
	}
	return nil
}

// typeName reads the type of a cast: after a dot it is a member, and else the call's last argument.
func (r *rewriter) typeName(dot string) error {
	if len(r.rest) == 0 || castTarget(r.rest[0].spelling()) == bus.Untyped {
		return fmt.Errorf("%s at character %d needs a type: %s", r.current.text, character(r.source, r.current.at), strings.Join(bus.TypeNames(), ", "))
	}
	name := castTarget(r.rest[0].spelling()).String()
	if r.rest = r.rest[1:]; r.accept("(") {
		return errors.New("a cast takes no size or scale; use round or left")
	}
	if dot != "" {
		r.emitOperand(dot + name)
		return nil
	}
	if !r.accept(")") {
		return fmt.Errorf("a cast needs ) after its type, %s", name)
	}
	r.emit(r.table.add(token{kind: literal, text: name, value: bus.StringValue(name)}))
	r.end()
	return nil
}
