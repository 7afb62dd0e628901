package expression

import (
	"fmt"
	"slices"
)

func (r *rewriter) accept(spelling string) bool {
	found := len(r.rest) > 0 && r.rest[0].spelling() == spelling
	if found {
		r.rest = r.rest[1:]
	}
	return found
}

func (r *rewriter) emit(text string) {
	r.out, r.afterOperand = append(append(r.out, text...), ' '), false
	r.from = append(r.from, slices.Repeat([]token{r.current}, len(text)+1)...)
}

func (r *rewriter) emitOperand(text string) {
	r.emit(text)
	r.afterOperand = true
}

func (r *rewriter) callee(name string) string { return r.table.add(token{kind: word, text: name}) }

func (r *rewriter) call(name, until string) { r.begin(r.callee(name)+"(", until) }

func (r *rewriter) begin(text, until string) {
	r.emit(text)
	r.open = append(r.open, until)
}

func (r *rewriter) proceed(until string) {
	r.emit(",")
	r.open[len(r.open)-1] = until
}

func (r *rewriter) end() {
	r.emitOperand(")")
	r.open = r.open[:len(r.open)-1]
}

func (r *rewriter) waiting() string {
	if len(r.open) == 0 {
		return ""
	}
	return r.open[len(r.open)-1]
}

func (r *rewriter) closeImplied() {
	for len(r.open) > 0 && r.waiting() == implied {
		r.end()
	}
}

func (r *rewriter) unexpected(t token) error {
	return fmt.Errorf("unexpected %q at character %d", t.text, character(r.source, t.at))
}
