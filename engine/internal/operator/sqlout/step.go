package sqlout

import "github.com/millrace/millrace/engine/internal/bus"

// act is what becomes of a row.
type act uint8

const (
	undecided act = iota
	// omit is for a row that does not count: its record is bad, or its parent is deleted.
	omit
	// pass skips a row that is not stored, leave one that is, and ignore one that is, together with its children.
	pass
	leave
	ignore
	insert
	update
	replace
	remove
)

// step is one row of a wave, and the plan for it.
type step struct {
	record, parent    int
	existing, missing rule
	// ignored asks only for the row's stored key.
	ignored bool
	// follows is true where the row, or one above it, was written by an earlier record of the wave, which may yet go bad.
	follows bool

	act act
	// enters is true where the row gets a new dictionary entry.
	enters bool
	// layer counts the wave's earlier updates of the same stored row.
	layer  int
	stored *storedRow
}

// onlyDeletes reports that nothing but the row's key will be needed.
func (s *step) onlyDeletes() bool { return s.existing == deleteRow && s.missing != insertRow }

// storedRow is a row of the target, as the wave's steps so far have left it.
type storedRow struct {
	exists bool
	// key is set for a row that was there before the wave; inserter is the step that inserts one that was not.
	key      []bus.Value
	inserter int
	entryID  bus.Value
	// untracked marks an adopted row whose tracking column is still empty.
	untracked bool
	// parent is the text of its links, and natural that of its match_on values, where those are known.
	parent, natural string
	// renamed marks a row whose match_on values the wave may have changed.
	renamed bool
	// record is the last that had a step for it, or none.
	record  int
	updates int
	removed bool
}
