package engine

import (
	"reflect"

	"github.com/millrace/millrace/engine/internal/reference"
)

//go:generate go test -run TestSettingsReference -update

var files = reference.Files{Workspace: reflect.TypeFor[workspaceSettings](), Project: reflect.TypeFor[projectSettings](), Kinds: kinds}

// Schema returns the JSON Schema of millrace.yaml and of a project, for editors.
func Schema() ([]byte, error) { return files.Schema() }
