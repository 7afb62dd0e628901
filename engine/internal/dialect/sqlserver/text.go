package sqlserver

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// codePages are those of SQL Server's collations, but for UTF-8, which needs no encoding.
var codePages = map[int]encoding.Encoding{
	437: charmap.CodePage437, 850: charmap.CodePage850, 874: charmap.Windows874,
	932: japanese.ShiftJIS, 936: simplifiedchinese.GBK, 949: korean.EUCKR, 950: traditionalchinese.Big5,
	1250: charmap.Windows1250, 1251: charmap.Windows1251, 1252: charmap.Windows1252,
	1253: charmap.Windows1253, 1254: charmap.Windows1254, 1255: charmap.Windows1255,
	1256: charmap.Windows1256, 1257: charmap.Windows1257, 1258: charmap.Windows1258,
}

// admitText measures text as the column does: in UTF-16 units, or in bytes of its code page.
func (c *codec) admitText(v bus.Value) (bus.Value, error) {
	if c.typeName == "xml" {
		return admitXML(v)
	}
	text := v.Str()
	length, unit := len(text), "bytes"
	switch page := codePages[c.codePage]; {
	case length == utf8.RuneCountInString(text):
	case c.unicode:
		length, unit = 0, "UTF-16 units"
		for _, r := range text {
			length += utf16.RuneLen(r)
		}
	case page != nil:
		encoded, err := page.NewEncoder().String(text)
		if err != nil {
			return v, fault.New(fault.BadData, "%s has a character that %s lacks in code page %d; make the column nvarchar", v, c.spelt, c.codePage)
		}
		length = len(encoded)
	}
	if c.size > 0 && length > c.size {
		return v, fault.New(fault.BadData, "%s takes %d %s, and %s holds %d", v, length, unit, c.spelt, c.size)
	}
	return v, nil
}

var xmlDeclaration = regexp.MustCompile(`^\x{FEFF}?(?:<\?xml\s[^>]*\?>)?`)

// admitXML drops the declaration. The server would not store it, and refuses one that names UTF-8 in Unicode text.
func admitXML(v bus.Value) (bus.Value, error) {
	text := v.Str()[len(xmlDeclaration.FindString(v.Str())):]
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		token, err := decoder.Token()
		if _, directive := token.(xml.Directive); directive {
			err = errors.New("the xml type takes no DOCTYPE")
		}
		if errors.Is(err, io.EOF) {
			return bus.StringValue(text), nil
		} else if err != nil {
			return v, fault.New(fault.BadData, "%s does not fit xml: %w", v, err)
		}
	}
}
