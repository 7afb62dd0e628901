package replication

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/listener/internal/charset"
)

// form is how a column's text is written as JSON.
type form uint8

const (
	asString form = iota
	asNumber
	asBool
	asJSON
)

var (
	builtInTypes = pgtype.NewMap()
	forms        = map[string]form{
		"bool": asBool, "json": asJSON, "jsonb": asJSON,
		"int2": asNumber, "int4": asNumber, "int8": asNumber, "float4": asNumber, "float8": asNumber, "numeric": asNumber,
	}
)

type column struct {
	// label is the quoted name and its colon.
	label []byte
	form  form
	key   bool
}

type relation struct {
	name    string
	columns []column
}

func newRelation(m *pglogrepl.RelationMessage, name string, baseTypes map[uint32]string, from charset.Charset) *relation {
	r := &relation{name: cmp.Or(name, from.Text(m.Namespace+"."+m.RelationName))}
	for _, c := range m.Columns {
		typeName := baseTypes[c.DataType]
		if known, ok := builtInTypes.TypeForOID(c.DataType); ok {
			typeName = known.Name
		}
		r.columns = append(r.columns, column{append(appendString(nil, from.Text(c.Name)), ':'), forms[typeName], c.Flags&1 != 0})
	}
	return r
}

type change struct {
	op       string
	new, old *pglogrepl.TupleData
	// wholeOld is true under REPLICA IDENTITY FULL. Otherwise old holds only the key.
	wholeOld bool
}

// convert turns a row's values into UTF-8, and names a column that holds something other than text.
func (r *relation) convert(row *pglogrepl.TupleData, from charset.Charset) (err error) {
	if row == nil {
		return nil
	}
	for i, value := range row.Columns {
		var ok bool
		if value.Data, ok = from.ToUTF8(value.Data); !ok {
			err = fmt.Errorf("table %s, column %s a byte of the value is no character in the database's encoding; update the row in the source", r.name, r.columns[i].label)
		}
	}
	return err
}

// encode writes {op, table, new, old}. A value that PostgreSQL did not send is absent, never null.
func (r *relation) encode(c change) []byte {
	if c.op == "update" && c.old == nil {
		c.old = c.new // The key has not changed.
	} else if c.op == "update" {
		// A long key that has not changed is sent only with the old row.
		for i, value := range c.new.Columns {
			if value.DataType == pglogrepl.TupleDataTypeToast && r.columns[i].key {
				c.new.Columns[i] = c.old.Columns[i]
			}
		}
	}
	out := appendString(append(make([]byte, 0, 256), `{"op":"`+c.op+`","table":`...), r.name)
	out = r.appendRow(append(out, `,"new":`...), c.new, true)
	out = r.appendRow(append(out, `,"old":`...), c.old, c.wholeOld)
	return append(out, '}')
}

func (r *relation) appendRow(out []byte, row *pglogrepl.TupleData, whole bool) []byte {
	if row == nil {
		return append(out, "null"...)
	}
	out = append(out, '{')
	empty := len(out)
	for i, value := range row.Columns {
		c := r.columns[i]
		if value.DataType == pglogrepl.TupleDataTypeToast || !whole && !c.key {
			continue
		}
		if len(out) > empty {
			out = append(out, ',')
		}
		out = append(out, c.label...)
		switch {
		case value.DataType == pglogrepl.TupleDataTypeNull:
			out = append(out, "null"...)
		case c.form == asBool && value.Data[0] == 't':
			out = append(out, "true"...)
		case c.form == asBool:
			out = append(out, "false"...)
		case c.form == asJSON, c.form == asNumber && json.Valid(value.Data): // NaN and Infinity stay text.
			out = append(out, value.Data...)
		default:
			out = appendString(out, string(value.Data))
		}
	}
	return append(out, '}')
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return append(out, quoted...)
}
