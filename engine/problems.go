package engine

import (
	"strings"

	"github.com/millrace/millrace/engine/internal/config"
)

// Problem is one thing wrong at one place in a file.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

// String is file:line:column: message.
func (p Problem) String() string {
	return config.Problem{Pos: config.Pos{File: p.File, Line: p.Line, Column: p.Column}, Message: p.Message}.String()
}

// Problems is the error of Load for an invalid workspace.
type Problems []Problem

// Error lists the problems, a line each.
func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

func publicProblems(found config.Problems) Problems {
	problems := Problems{}
	for _, p := range found.Sorted() {
		problems = append(problems, Problem{p.Pos.File, p.Pos.Line, p.Pos.Column, strings.TrimSpace(p.Message)})
	}
	return problems
}
