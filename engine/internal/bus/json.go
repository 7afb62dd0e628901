package bus

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// AppendJSON appends the value as JSON. Numbers keep every digit; NaN and the
// infinities are strings, timestamps ISO 8601, and bytes base64.
func (v Value) AppendJSON(dst []byte) []byte {
	switch {
	case v.IsNull():
		return append(dst, "null"...)
	case v.typ == Bool || v.typ == JSON || v.typ.Numeric() && v.Finite():
		return v.AppendText(dst)
	case v.typ == Bytes:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes()), '"')
	case v.typ.Dated():
		return append(v.appendDated(append(dst, '"'), 'T', "Z"), '"')
	case v.typ == UUID:
		return append(v.AppendText(append(dst, '"')), '"')
	}
	return AppendJSONString(dst, v.Text())
}

// AppendJSONString appends text as a JSON string.
func AppendJSONString(dst []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(dst, '"'), text...), '"')
	}
	out := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes, and a buffer always writes
	return out.Bytes()[:out.Len()-1]
}
