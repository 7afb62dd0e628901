package config

import "strings"

const (
	noBreakSpace             = "\u00a0"
	indentedWithNoBreakSpace = "this line is indented with a no-break space, as text copied from a web page often is; use plain spaces"
)

// explain adds the likely mend to the parser's message, going by the line at fault, which it does not quote.
func explain(message, text string, at Pos) string {
	lines := strings.Split(text, "\n")
	index := min(max(at.Line, 1), len(lines)) - 1
	line, above := lines[index], lines[max(index-1, 0)]
	switch start := strings.TrimLeft(line, " "); {
	case strings.HasPrefix(start, "\t"):
		return "this line is indented with a tab; use spaces"
	case strings.HasPrefix(start, noBreakSpace):
		return indentedWithNoBreakSpace
	case strings.HasPrefix(start, "```"):
		return "this line is a Markdown fence; remove it, and the one that closes it"
	case strings.Contains(above+line, noBreakSpace):
		return "this line or the one above holds a no-break space, as text copied from a web page often does; use a plain space"
	case strings.Contains(message, "must be specified") && strings.Contains(line, "${"):
		return message + "; inside { } or [ ], put a value with ${NAME} in quotes"
	case strings.Contains(message, "reserved character"):
		return message + "; put the value in quotes"
	case strings.Contains(message, "not allowed in this context"):
		return message + `; check the indentation here and on the next line, and put a value that holds ": " in quotes`
	case strings.Contains(message, "escape"):
		return message + `; a value with backslashes, such as a Windows path, goes in 'single quotes'`
	}
	return message
}
