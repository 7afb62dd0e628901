package operator

import "strings"

// StateName names a value that a project keeps between runs. It starts with its kind and its branch.
func StateName(kind, branch string, parts ...string) string {
	return strings.TrimSpace(kind + " [" + branch + "] " + strings.Join(parts, " "))
}

// IsStateOf reports whether a StateName, of any kind, is that branch's.
func IsStateOf(name, branch string) bool {
	_, rest, _ := strings.Cut(name, " ")
	return strings.HasPrefix(rest+" ", "["+branch+"] ")
}
