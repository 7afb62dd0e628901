package exec

import "github.com/millrace/millrace/engine/internal/bus"

// These bound what each later refusal makes the server take again: once if it says which row it refused, and else in a search.
const (
	windowAfterBlame  = 2048
	windowAfterSearch = 1024
)

// denseRecords is the distance between bad records up to which a large attempt would be prepared in vain.
const denseRecords = 16

// search chooses the records of each attempt, so that bad records end up alone in theirs. The size of an attempt
// halves towards a refusal and doubles after it, so the work stays proportional to the records however many are bad.
type search struct {
	// window is the most records in an attempt. It outlasts a chunk.
	window int
	// oneByOne gives every record an attempt of its own.
	oneByOne bool

	// from is the first of the chunk's records that is neither written nor bad, and size is how many to try next.
	records, from, size int
	// A bad record lies before suspectEnd, or at blamed if the server said so. lastBad is where the last one ended.
	suspectEnd, blamed, lastBad int
}

func newSearch(oneByOne bool) *search { return &search{window: bus.BatchRows, oneByOne: oneByOne} }

// start begins a chunk.
func (s *search) start(records int) {
	*s = search{window: s.window, oneByOne: s.oneByOne, records: records, size: records, blamed: none}
}

// done reports that every record is written or bad.
func (s *search) done() bool { return s.from == s.records }

// next returns the records to try.
func (s *search) next() (from, to int) {
	switch {
	case s.oneByOne:
		s.size = 1
	case s.from <= s.blamed:
		s.size = min(s.size, max(1, s.blamed-s.from))
	case s.from < s.suspectEnd:
		s.size = min(s.size, max(1, (s.suspectEnd-s.from)/2))
	}
	return s.from, min(s.records, s.from+min(s.size, s.window))
}

// written says that the records before to are.
func (s *search) written(to int) { s.from, s.size = to, 2*(to-s.from) }

// cut says that the next attempt must end before a record.
func (s *search) cut(before int) { s.size = before - s.from }

// refused says that the server refused one of several records before to: the one that it blamed, or none.
func (s *search) refused(to, blamed int) {
	s.suspectEnd, s.blamed, s.window = to, blamed, windowAfterSearch
	if blamed != none {
		s.window = windowAfterBlame
	}
}

// found says that the one record of the last attempt is bad.
func (s *search) found() {
	s.from++
	s.size, s.suspectEnd, s.lastBad = s.from-s.lastBad, 0, s.from
	if s.blamed != none && s.size > denseRecords { // finding the next one costs little, unless it comes at once
		s.size = s.window
	}
}

// foresees says that refusals like the last will from now on be found before the server sees the rows.
func (s *search) foresees() { s.window = bus.BatchRows }

// widen says that bad records before to were found without a search, as the next ones probably will be. The attempt is made again.
func (s *search) widen(to int) {
	s.foresees()
	s.size, s.suspectEnd, s.blamed = to-s.from, 0, none
}
