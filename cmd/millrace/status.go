package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/jobs"
	"github.com/millrace/millrace/listener"
)

type statusCommand struct {
	JSON bool `help:"Print JSON."`
}

type statusReport struct {
	Projects []jobs.ProjectStatus `json:"projects"`
	Workers  []jobs.WorkerStatus  `json:"workers"`
	Triggers listener.Status      `json:"triggers"`
	// Problems lists all that needs a person.
	Problems []string `json:"problems"`
}

func (c *statusCommand) Run(app *App) error {
	return withQueue(app, func(workspace *engine.Workspace, client *jobs.Client) error {
		report, err := gatherStatus(app, workspace, client)
		if err != nil {
			return err
		}
		if c.JSON {
			err = printJSON(app.Stdout, report)
		} else {
			err = report.print(app)
		}
		if err == nil && len(report.Problems) > 0 {
			return exitFailed
		}
		return err
	})
}

func gatherStatus(app *App, workspace *engine.Workspace, client *jobs.Client) (*statusReport, error) {
	report := &statusReport{Problems: []string{}}
	var err error
	if report.Workers, err = client.Workers(app.Ctx); err != nil {
		return nil, err
	}
	if report.Projects, err = client.Status(app.Ctx); err != nil {
		return nil, err
	}
	// A project that has left every workspace, and left nothing behind, is history.
	report.Projects = slices.DeleteFunc(report.Projects, func(p jobs.ProjectStatus) bool {
		_, gone := workspace.Project(p.Project)
		return gone != nil && p.Workers == 0 && p.Waiting+p.Scheduled+p.Running+p.Failed == 0
	})
	for _, project := range workspace.Projects() {
		if !slices.ContainsFunc(report.Projects, func(p jobs.ProjectStatus) bool { return p.Project == project.Name }) {
			report.Projects = append(report.Projects, jobs.ProjectStatus{Project: project.Name})
		}
	}
	slices.SortFunc(report.Projects, func(a, b jobs.ProjectStatus) int { return strings.Compare(a.Project, b.Project) })

	for _, p := range report.Projects {
		for _, problem := range p.Problems {
			report.Problems = append(report.Problems, p.Project+": "+problem)
		}
		if project, err := workspace.Project(p.Project); err == nil && len(project.Triggers) > 0 && len(report.Workers) == 0 && p.Waiting+p.Running == 0 && !p.Paused {
			report.Problems = append(report.Problems, p.Project+": it has triggers, and no worker is running; start millrace serve")
		}
	}
	report.Triggers, err = listener.Inspect(app.Ctx, workspace, client)
	report.Problems = append(report.Problems, report.Triggers.Problems...)
	return report, err
}

func (r *statusReport) print(app *App) error {
	var rows [][]string
	for _, p := range r.Projects {
		state := "active"
		if p.Paused {
			state = "paused"
		} else if p.Workers == 0 {
			state = "no worker"
		}
		rows = append(rows, []string{p.Project, state, fmt.Sprint(p.Waiting), fmt.Sprint(p.Scheduled), fmt.Sprint(p.Running), fmt.Sprint(p.Failed),
			timeText(p.WaitingSince), strings.TrimSpace(timeText(p.LastFinishedAt) + " " + string(p.LastStatus))})
	}
	if err := printTable(app.Stdout, []string{"PROJECT", "STATE", "WAITING", "SCHEDULED", "RUNNING", "FAILED", "WAITING SINCE", "LAST RUN"}, rows); err != nil {
		return err
	}
	rows = nil
	for _, w := range r.Workers {
		rows = append(rows, []string{w.ID, w.Host, fmt.Sprint(w.PID), strings.Join(w.Queues, ","), fmt.Sprint(w.Running), timeText(&w.StartedAt)})
	}
	if err := printSection(app, []string{"WORKER", "HOST", "PID", "QUEUES", "RUNS", "STARTED"}, rows); err != nil {
		return err
	}
	if err := printTriggers(app, r.Triggers); err != nil {
		return err
	}
	rows = nil
	for _, problem := range r.Problems {
		rows = append(rows, []string{problem})
	}
	return printSection(app, []string{"NEEDS ATTENTION"}, rows)
}

func printTriggers(app *App, status listener.Status) error {
	var listeners, due, gaps [][]string
	for _, l := range status.Listeners {
		listeners = append(listeners, []string{l.Worker, strings.Join(l.Connections, ","), l.State, fmt.Sprint(l.Spooled), abridged(l.Error)})
	}
	for _, project := range slices.Sorted(maps.Keys(status.NextDue)) {
		due = append(due, []string{project, timeText(new(status.NextDue[project]))})
	}
	for _, gap := range status.Gaps {
		gaps = append(gaps, []string{gap.Connection, gap.Trigger, timeText(&gap.Began), timeText(&gap.Ended),
			cmp.Or(strings.Join(gap.Projects, ","), "none (swept)"), abridged(cmp.Or(gap.Cause, "no worker was running"))})
	}
	return errors.Join(
		printSection(app, []string{"LISTENER", "CONNECTIONS", "STATE", "SPOOLED", "ERROR"}, listeners),
		printSection(app, []string{"SCHEDULE OF", "NEXT DUE"}, due),
		printSection(app, slotHeader, slotRows(status.Slots)),
		printSection(app, []string{"GAP ON", "TRIGGER", "FROM", "TO", "PROJECTS AT RISK", "CAUSE"}, gaps),
	)
}

// printSection prints a further table, unless it is empty.
func printSection(app *App, header []string, rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	if _, err := fmt.Fprintln(app.Stdout); err != nil {
		return err
	}
	return printTable(app.Stdout, header, rows)
}
