package transform

import (
	"reflect"
	"strings"

	"github.com/millrace/millrace/engine/internal/config"
)

// pairs is a mapping of names, in which a list [a, b] is short for {a: a, b: b}.
type pairs config.Map[string]

// Form implements config.Former.
func (*pairs) Form() config.Form {
	return config.Form{Like: []reflect.Type{reflect.TypeFor[map[string]string](), reflect.TypeFor[[]string]()}}
}

// DecodeNode implements config.Decoder.
func (p *pairs) DecodeNode(n *config.Node, problems *config.Problems) {
	p.decode(n, problems, strings.Clone)
}

func (p *pairs) decode(n *config.Node, problems *config.Problems, implied func(key string) string) {
	if n.Kind == config.Mapping {
		(*config.Map[string])(p).DecodeNode(n, problems)
		return
	}
	var keys []string
	config.Decode(n, &keys, problems)
	for _, key := range keys {
		*p = append(*p, config.Entry[string]{Key: key, Pos: n.Pos, Value: implied(key)})
	}
}

func (p pairs) keys() []string   { return config.Map[string](p).Keys() }
func (p pairs) values() []string { return config.Map[string](p).Values() }
