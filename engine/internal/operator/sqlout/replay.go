package sqlout

import "github.com/millrace/millrace/engine/internal/operator"

// ForReplay implements operator.Replayer. It drops all that assumes the whole
// input, pre and post too: nothing tells what the user's SQL in them deletes.
func (s *Settings) ForReplay() operator.Settings {
	replay := *s
	replay.Pre, replay.Post, replay.MaxRejects, replay.Commit, replay.Grouped = nil, nil, nil, "run", false
	if s.Table != nil {
		replay.Table = new(s.Table.withoutFirstRun())
		replay.Table.Prune = nil
	}
	return &replay
}

func (t *Table) withoutFirstRun() Table {
	later := *t
	if later.TruncateOnFirstRun, later.Children = false, nil; t.Create == "recreate_on_first_run" {
		later.Create = "if_missing"
	}
	for i := range t.Children {
		later.Children = append(later.Children, t.Children[i].withoutFirstRun())
	}
	return later
}
