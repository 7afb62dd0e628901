package sync

import (
	"slices"

	"github.com/millrace/millrace/engine/internal/dialect/blueprint"
	"github.com/millrace/millrace/engine/internal/names"
	"github.com/millrace/millrace/internal/base/yamltext"
)

// refuseDrift stops at a change of a copied column that cannot be followed without asking.
func (t *table) refuseDrift(accepted []string) error {
	if t.remembered == nil {
		return nil
	}
	for _, change := range blueprint.Diff(t.remembered.Shapes, t.source.Shapes()) {
		if !change.Stops() || names.Pick(change.Column, t.override.Drop) >= 0 {
			continue
		}
		old, wasCopied := yamltext.Scalar(change.Column), !slices.Contains(t.remembered.Ignored, change.Column)
		switch {
		case !wasCopied:
		case change.Kind == blueprint.Dropped:
			return t.refusal("%s; to go on without it, write %s", change, t.overriding("drop: ["+old+"]"))
		case change.Kind == blueprint.Renamed && t.renamed[change.Now] == "":
			return t.refusal("%s; to go on filling the target's column, write %s, or drop: [%s] to start a new one",
				change, t.overriding("rename: {"+yamltext.Scalar(change.Now)+": "+old+"}"), old)
		case change.Kind != blueprint.Renamed && !slices.Contains(accepted, change.Column):
			return t.refusal("%s; if the target's column can hold its values, write %s", change, t.overriding("accept: ["+old+"]"))
		}
	}
	return nil
}
