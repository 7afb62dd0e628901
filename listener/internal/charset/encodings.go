package charset

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
)

// encodings are by PostgreSQL's names. SQL_ASCII says nothing of its bytes, which are taken as UTF-8.
var encodings = map[string]encoding.Encoding{
	"UTF8": nil, "SQL_ASCII": nil,
	"LATIN1": charmap.ISO8859_1, "LATIN2": charmap.ISO8859_2, "LATIN3": charmap.ISO8859_3, "LATIN4": charmap.ISO8859_4,
	"LATIN5": charmap.ISO8859_9, "LATIN6": charmap.ISO8859_10, "LATIN7": charmap.ISO8859_13, "LATIN8": charmap.ISO8859_14,
	"LATIN9": charmap.ISO8859_15, "LATIN10": charmap.ISO8859_16,
	"ISO_8859_5": charmap.ISO8859_5, "ISO_8859_6": charmap.ISO8859_6, "ISO_8859_7": charmap.ISO8859_7, "ISO_8859_8": charmap.ISO8859_8,
	"KOI8R": charmap.KOI8R, "KOI8U": charmap.KOI8U, "WIN866": charmap.CodePage866, "WIN874": charmap.Windows874,
	"WIN1250": charmap.Windows1250, "WIN1251": charmap.Windows1251, "WIN1252": charmap.Windows1252, "WIN1253": charmap.Windows1253,
	"WIN1254": charmap.Windows1254, "WIN1255": charmap.Windows1255, "WIN1256": charmap.Windows1256, "WIN1257": charmap.Windows1257,
	"WIN1258": charmap.Windows1258,
	"EUC_JP":  japanese.EUCJP, "EUC_KR": korean.EUCKR, "EUC_CN": simplifiedchinese.GBK,
}

// corrections are where PostgreSQL differs from the library, so that a text arrives as a query would return it.
func corrections(name string) map[string]rune {
	switch {
	case name == "KOI8U":
		return map[string]rune{"\xae": '╝', "\xbe": '╬'}
	case name == "EUC_CN":
		return map[string]rune{"\xa1\xa4": '・', "\xa1\xaa": '―'}
	case name == "EUC_KR":
		return map[string]rune{"\xa2\xe8": '㉾'}
	case name == "EUC_JP":
		return japaneseCorrections()
	case strings.HasPrefix(name, "LATIN"), strings.HasPrefix(name, "ISO_8859"):
		controls := map[string]rune{}
		for code := byte(0x80); code < 0xa0; code++ {
			controls[string([]byte{code})] = rune(code)
		}
		return controls
	}
	return nil
}

// ibmExtensions follow each other in EUC_JP from 8f f3 f3. Those that an editor might normalize are escaped.
const ibmExtensions = "ⅰⅱⅲⅳⅴⅵⅶⅷⅸⅹⅠⅡⅢⅣⅤⅥⅦⅧⅨⅩ＇＂㈱№℡" +
	"炻仼僴凬匇匤﨎咊坙﨏\ufa10增寬峵嵓﨑德悅愠敎昻晥\ufa12\uf929栁﨓﨔橫櫢淸淲瀨\ufa15\ufa16甁" +
	"皂皞\ufa17礰\ufa18\ufa19\ufa1a\ufa1b竧\ufa1c\ufa1d綠緖\ufa1e荢﨟薰\ufa20﨡蠇\ufa22譿賴赶" +
	"﨣﨤\ufa25郞\ufa26鄕﨧﨨閒\uf9dc﨩霻靍靑\ufa2a\ufa2b\ufa2c馞髙魲\ufa2d黑"

func japaneseCorrections() map[string]rune {
	all := map[string]rune{"\x8f\xa2\xc3": '￤'}
	code := []byte{shiftToThreeBytes, 0xf3, 0xf3}
	for _, character := range ibmExtensions {
		all[string(code)] = character
		if code[2]++; code[2] == 0xff {
			code[1], code[2] = code[1]+1, 0xa1
		}
	}
	return all
}
