package expression

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// The two readings of ||. In expr, .. binds just as SQL's || does.
const pipesAsOr, pipesAsConcat = "||", ".."

// maxTokens keeps an expression below expr's own limits of nodes and nesting.
const maxTokens = 4000

// tree is expr's tree. Each identifier in it stands for one of the tokens.
type tree struct {
	root   ast.Node
	tokens tokenTable
}

type tokenTable []token

func (t *tokenTable) add(next token) string {
	*t = append(*t, next)
	return "t" + strconv.Itoa(len(*t)-1)
}

// of returns the token that an identifier stands for, and the zero token for any other node.
func (t tokenTable) of(node ast.Node) token {
	identifier, ok := node.(*ast.IdentifierNode)
	if !ok {
		return token{}
	}
	i, _ := strconv.Atoi(identifier.Value[1:]) // add wrote it
	return t[i]
}

func parse(source, pipes string) (tree, error) {
	tokens, err := scan(source)
	if err != nil {
		return tree{}, err
	}
	if len(tokens) > maxTokens {
		return tree{}, fmt.Errorf("an expression may have at most %d parts; split it, or use a lookup", maxTokens)
	}
	r := &rewriter{source: source, rest: tokens, pipes: pipes}
	if err := r.run(); err != nil {
		return tree{}, err
	}
	parsed, err := parser.Parse(string(r.out))
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return tree{}, r.unexpected(r.from[min(syntax.From, len(r.from)-1)])
	} else if err != nil {
		return tree{}, err
	}
	return tree{parsed.Node, r.table}, nil
}
