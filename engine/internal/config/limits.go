package config

import (
	"fmt"
	"math"

	"github.com/goccy/go-yaml/token"
)

// Limits on one file.
const (
	MaxFileBytes = 1 << 20
	MaxDepth     = 100
	// MaxNodes counts values with every alias expanded.
	MaxNodes = 200_000
	MaxKeys  = 10_000
)

// tooDeep finds runaway nesting before the parser, whose cost grows with its square.
func tooDeep(tokens token.Tokens) *token.Token {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch step := bracketStep(t); {
		case step != 0:
			brackets += step
		case t.Type == token.SequenceEntryType || t.Type == token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > MaxDepth {
			return t
		}
	}
	return nil
}

// tooCostly finds what would keep the parser busy for long: its cost grows with the
// square of a mapping's keys, and it gives each value a copy of all the keys above it.
func tooCostly(tokens token.Tokens) (*token.Token, string) {
	const mostPathBytes = 32 << 20
	type key struct{ brackets, column, pathBytes int }
	above := []key{{brackets: math.MinInt}}
	brackets, keys, pathBytes := 0, 0, 0
	for _, t := range tokens {
		brackets += bracketStep(t)
		isKey := t.NextType() == token.MappingValueType
		for last := above[len(above)-1]; last.brackets > brackets ||
			isKey && last.brackets == brackets && (brackets > 0 || last.column >= t.Position.Column); last = above[len(above)-1] {
			above = above[:len(above)-1]
		}
		if isKey {
			keys++
			above = append(above, key{brackets, t.Position.Column, above[len(above)-1].pathBytes + len(t.Value)})
		}
		if pathBytes += above[len(above)-1].pathBytes; pathBytes > mostPathBytes {
			return t, "the keys above this value are too long for so many values; shorten them"
		} else if keys > MaxKeys {
			return t, fmt.Sprintf("the file has more than %d keys; split it", MaxKeys)
		}
	}
	return nil, ""
}

// bracketStep is 1 for an opening bracket or brace, and -1 for a closing one.
func bracketStep(t *token.Token) int {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		return 1
	case token.SequenceEndType, token.MappingEndType:
		return -1
	}
	return 0
}
