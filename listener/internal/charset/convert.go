package charset

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
)

const (
	shiftToThreeBytes = 0x8f
	// noCharacter occurs in no UTF-8.
	noCharacter = 0xff
)

// convert puts noCharacter for each sequence that stands for none.
func (c Charset) convert(text []byte) []byte {
	out, decoder := make([]byte, 0, len(text)), c.encoding.NewDecoder()
	var decoded [16]byte
	for len(text) > 0 {
		code := text[:min(c.width(text[0]), len(text))]
		text = text[len(code):]
		if code[0] < utf8.RuneSelf {
			out = append(out, code[0])
			continue
		}
		character, corrected := c.corrections[string(code)]
		if corrected {
			out = utf8.AppendRune(out, character)
			continue
		}
		size, _, err := decoder.Transform(decoded[:], code, true)
		if err != nil || bytes.ContainsRune(decoded[:size], utf8.RuneError) {
			out = append(out, noCharacter)
		} else {
			out = append(out, decoded[:size]...)
		}
	}
	return out
}

// width is the length of the character that begins with a byte.
func (c Charset) width(first byte) int {
	if _, singleBytes := c.encoding.(*charmap.Charmap); singleBytes || first < utf8.RuneSelf {
		return 1
	} else if first == shiftToThreeBytes && c.encoding == japanese.EUCJP {
		return 3
	}
	return 2
}
