package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"The shell: bash, zsh or fish."`
}

func (c *completionCommand) Help() string {
	return `Put one of these in the shell's start-up file:

	source <(millrace completion bash)
	source <(millrace completion zsh)
	millrace completion fish | source`
}

// Each script has the shell call millrace with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -o default -C millrace millrace",
	"zsh":  "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\ncomplete -o default -C millrace millrace",
	"fish": "complete -c millrace -a '(COMP_LINE=(commandline -cp) millrace)'",
}

func (c *completionCommand) Run(app *App) error {
	_, err := fmt.Fprintln(app.Stdout, completionScripts[c.Shell])
	return err
}

// answerShell prints the words that could come next, and reports false if no shell is asking.
func answerShell(parser *kong.Kong) bool {
	command, err := kongplete.Command(parser)
	return err == nil && complete.New(parser.Model.Name, offerProjects(parser.Model.Node, command)).Complete()
}

func offerProjects(node *kong.Node, command complete.Command) complete.Command {
	projects := complete.PredictFunc(projectNames)
	if len(node.Positional) > 0 && node.Positional[0].Name == "project" {
		command.Args = projects
	}
	if command.GlobalFlags["--project"] != nil {
		command.GlobalFlags["--project"] = projects
	}
	for _, child := range node.Children {
		if !child.Hidden {
			command.Sub[child.Name] = offerProjects(child, command.Sub[child.Name])
		}
	}
	return command
}

// projectNames goes by the files' names, so it also works where the workspace would not load.
func projectNames(complete.Args) (names []string) {
	dir, words := ".", strings.Fields(os.Getenv("COMP_LINE"))
	if i := slices.IndexFunc(words, func(word string) bool { return word == "-C" || word == "--workspace" }); i >= 0 && i+1 < len(words) {
		dir = words[i+1]
	}
	entries, _ := os.ReadDir(filepath.Join(dir, "projects")) // no folder, no names
	for _, entry := range entries {
		if extension := filepath.Ext(entry.Name()); extension == ".yaml" || extension == ".yml" {
			names = append(names, strings.TrimSuffix(entry.Name(), extension))
		}
	}
	return names
}
