package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine"
)

type newCommand struct {
	Name       string `arg:"" help:"The project's name."`
	From       string `required:"" placeholder:"CONN.TABLE" help:"The table to read."`
	To         string `required:"" placeholder:"CONN.TABLE" help:"The table to write."`
	Flag       string `placeholder:"COLUMN" help:"The source column that marks delivered rows. Default: one named like synced or exported_at."`
	NoChildren bool   `help:"Copy the one table alone."`
	Print      bool   `xor:"file" help:"Print the project, and write no file."`
	Force      bool   `xor:"file" help:"Replace a project of that name."`
}

func (c *newCommand) Help() string {
	return `It reads both catalogues and changes nothing in the databases.

Examples:

	millrace new orders --from shop.orders --to warehouse.sales
	millrace new invoices --from erp.billing.invoice --to archive.invoice --flag sent_at`
}

func (c *newCommand) Run(app *App) error {
	return withWorkspace(app, func(workspace *engine.Workspace) error { return c.run(app, workspace) })
}

func (c *newCommand) run(app *App, workspace *engine.Workspace) error {
	draft, err := workspace.Draft(app.Ctx, engine.DraftRequest{Name: c.Name, From: c.From, To: c.To, Flag: c.Flag, NoChildren: c.NoChildren})
	if err != nil {
		return err
	}
	if c.Print {
		_, err := fmt.Fprint(app.Stdout, draft.Text)
		return err
	}
	path := filepath.Join(app.Dir, draft.File)
	if _, err := os.Lstat(path); !c.Force && !errors.Is(err, fs.ErrNotExist) {
		return usageError{fmt.Errorf("%s exists; choose another name, or replace it with --force", path)}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(draft.Text), 0o644); err != nil {
		return err
	}
	report := "wrote " + path + "\n"
	for _, note := range draft.Notes {
		report += "- " + note + "\n"
	}
	return withProject(app, c.Name, func(workspace *engine.Workspace, project *engine.Project) error {
		_, err := fmt.Fprintf(app.Stdout, "%s%snext:\n  %s check %s\n  %[3]s run %[4]s\n", report, c.flagWarnings(workspace, project), commandIn(app.Dir), c.Name)
		return err
	})
}

// flagWarnings names the other projects that flag the drafted one's table, since a draft takes the first flag that it finds.
func (c *newCommand) flagWarnings(workspace *engine.Workspace, drafted *engine.Project) (text string) {
	mend := "Add a column for this project, and draft again with --force --flag COLUMN."
	if c.Flag != "" {
		mend = "Make sure that it does not use " + c.Flag + "."
	}
	for _, table := range flaggedTables(drafted) {
		for _, other := range workspace.Projects() {
			if other != drafted && slices.ContainsFunc(flaggedTables(other), func(name string) bool { return strings.EqualFold(name, table) }) {
				text += fmt.Sprintf("warning: project %s flags %s too. If the two share a column, each row reaches only the one that runs first. %s\n", other.Name, table, mend)
			}
		}
	}
	return text
}

func flaggedTables(project *engine.Project) (tables []string) {
	for _, operator := range project.Graph().Operators {
		tables = append(tables, operator.Flags...)
	}
	return tables
}
