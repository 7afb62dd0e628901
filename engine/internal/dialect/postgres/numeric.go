package postgres

import (
	"encoding/binary"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
)

// A binary numeric is a count of base-10,000 digits, the weight of the first,
// a sign, the display scale, and then the digits.
const (
	signMinus         = 0x4000
	signNaN           = 0xC000
	signInfinity      = 0xD000
	signMinusInfinity = 0xF000
)

var specialNumerics = map[string]uint16{"NaN": signNaN, "Infinity": signInfinity, "-Infinity": signMinusInfinity}

func decodeNumeric(p string) bus.Value {
	count, weight, sign, scale := int(uint16At(p, 0)), int(int16(uint16At(p, 2))), uint16At(p, 4), int(uint16At(p, 6))
	if sign > signMinus {
		for text, special := range specialNumerics {
			if sign == special {
				return bus.DecimalValue(text)
			}
		}
	}
	var scratch [48]byte
	text := append(scratch[:0], '-')
	appendDigit := func(i int) {
		digit := uint16(0)
		if i >= 0 && i < count {
			digit = uint16At(p, 8+2*i)
		}
		text = append(text, byte('0'+digit/1000), byte('0'+digit/100%10), byte('0'+digit/10%10), byte('0'+digit%10))
	}
	if weight < 0 {
		text = append(text, '0')
	}
	for i := 0; i <= weight; i++ {
		appendDigit(i)
	}
	start := 1
	for start < len(text)-1 && text[start] == '0' {
		start++
	}
	if scale > 0 {
		text = append(text, '.')
		end := len(text) + scale
		for i := weight + 1; len(text) < end; i++ {
			appendDigit(i)
		}
		text = text[:end]
	}
	if sign == signMinus {
		start--
		text[start] = '-'
	}
	return bus.DecimalValue(string(text[start:]))
}

// appendNumeric leaves leading and trailing zero digits for the server to strip.
func appendNumeric(dst []byte, v bus.Value) []byte {
	header := func(count, weight int, sign uint16, scale int) {
		for _, field := range [...]uint16{uint16(count), uint16(weight), sign, uint16(scale)} {
			dst = binary.BigEndian.AppendUint16(dst, field)
		}
	}
	if !v.Finite() {
		header(0, 0, specialNumerics[v.Str()], 0)
		return dst
	}
	text, negative := strings.CutPrefix(v.Str(), "-")
	whole, fraction, _ := strings.Cut(text, ".")
	wholeDigits, sign := (len(whole)+3)/4, uint16(0)
	if negative {
		sign = signMinus
	}
	header(wholeDigits+(len(fraction)+3)/4, wholeDigits-1, sign, len(fraction))
	appendDigits := func(digits string, from int) {
		for ; from < len(digits); from += 4 {
			digit := uint16(0)
			for i := from; i < from+4; i++ {
				if digit *= 10; i >= 0 && i < len(digits) {
					digit += uint16(digits[i] - '0')
				}
			}
			dst = binary.BigEndian.AppendUint16(dst, digit)
		}
	}
	appendDigits(whole, len(whole)-4*wholeDigits)
	appendDigits(fraction, 0)
	return dst
}
