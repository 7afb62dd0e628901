// Package names matches what a user typed to the names that exist.
package names

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Pick returns the index of name among known: the exact match, else the only
// match that ignores case, else -1.
func Pick(name string, known []string) int {
	if exact := slices.Index(known, name); exact >= 0 {
		return exact
	}
	found := -1
	for i, candidate := range known {
		if strings.EqualFold(candidate, name) {
			if found >= 0 {
				return -1
			}
			found = i
		}
	}
	return found
}

const (
	longestCompared = 200
	mostListed      = 24
)

// Hint is the tail of a message about an unknown name: the nearest known name,
// or else the choices. It starts with its own separator, or is empty.
func Hint(name string, known []string) string {
	length := utf8.RuneCountInString(name)
	best, bestDistance := "", max(2, length/3)+1
	for _, candidate := range known {
		if len(name) > longestCompared {
			break
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance < bestDistance && distance < length {
			best, bestDistance = candidate, distance
		}
	}
	switch {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) > mostListed:
		return "; choose from " + strings.Join(known[:mostListed], ", ") + ", ..."
	case len(known) > 0:
		return "; choose from " + strings.Join(known, ", ")
	}
	return ""
}
