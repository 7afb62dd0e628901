package config

import (
	"os"
	"regexp"
)

// A variable after a dollar sign is left alone: it is the inside of a dollar-quoted string.
var variable = regexp.MustCompile(`(\$?)\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

func (p *nodeParser) expand(at Pos, text string) string {
	return variable.ReplaceAllStringFunc(text, func(whole string) string {
		parts := variable.FindStringSubmatch(whole)
		value, set := os.LookupEnv(parts[2])
		switch {
		case parts[1] != "":
			return whole
		case value == "" && parts[3] != "":
			return parts[3][2:]
		case !set:
			p.problems.Add(at, "the environment variable %s is not set; set it, or write ${%[1]s:-default}", parts[2])
		}
		return value
	})
}
