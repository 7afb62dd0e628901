// Package examples holds the example that is built into "millrace demo". It is no stable interface.
package examples

import "embed"

// Orders is the folder "orders".
//
//go:embed orders/*.sql orders/projects
var Orders embed.FS
