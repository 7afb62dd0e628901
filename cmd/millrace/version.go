package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set for a release with -ldflags "-X main.version=v1.2.3".
var version string

type versionCommand struct{}

func (c *versionCommand) Run(app *App) error {
	_, err := fmt.Fprintln(app.Stdout, versionLine())
	return err
}

func versionLine() string {
	name := version
	if build, known := debug.ReadBuildInfo(); name == "" && known {
		name = build.Main.Version
	}
	return fmt.Sprintf("millrace %s (%s, %s/%s)", name, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
