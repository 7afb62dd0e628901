// Package reference describes the files of a workspace from their settings
// structs: as a JSON Schema for editors, and as a page of the manual.
package reference

import (
	"reflect"

	"github.com/millrace/millrace/engine/internal/graph"
	"github.com/millrace/millrace/engine/internal/operator"
)

// Files names what the files of a workspace are decoded into.
type Files struct {
	Workspace, Project reflect.Type
	Kinds              []operator.Kind
}

// operatorsKey is the one setting that its struct does not describe, because the graph decodes it.
const operatorsKey = "operators"

var wiring = reflect.TypeFor[graph.Wiring]()

func settingsOf(kind operator.Kind) reflect.Type { return reflect.TypeOf(kind.New()).Elem() }
