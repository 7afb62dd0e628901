package config

import "reflect"

// Map is a mapping whose keys the user chooses, in the order written.
type Map[T any] []Entry[T]

// Entry is one pair of a Map. Pos is that of its key.
type Entry[T any] struct {
	Key   string
	Pos   Pos
	Value T
}

// Form implements Former.
func (*Map[T]) Form() Form { return Like[map[string]T]("") }

// DecodeNode implements Decoder.
func (m *Map[T]) DecodeNode(n *Node, problems *Problems) {
	if n.Kind != Mapping && n.Kind != Null {
		problems.Add(n.Pos, "this must be a mapping, as in {name: value}, and is %s", n.Kind)
		return
	}
	*m = make(Map[T], len(n.Keys))
	for i, key := range n.Keys {
		entry := &(*m)[i]
		entry.Key, entry.Pos = key.Text, key.Pos
		decode(n.Items[i], reflect.ValueOf(&entry.Value).Elem(), Field{Name: key.Text}, problems)
	}
}

// Keys lists the keys in order.
func (m Map[T]) Keys() []string {
	keys := make([]string, len(m))
	for i := range m {
		keys[i] = m[i].Key
	}
	return keys
}

// Values lists the values in order.
func (m Map[T]) Values() []T {
	values := make([]T, len(m))
	for i := range m {
		values[i] = m[i].Value
	}
	return values
}

// Get returns the value of a key, or nil.
func (m Map[T]) Get(key string) *T {
	for i := range m {
		if m[i].Key == key {
			return &m[i].Value
		}
	}
	return nil
}
