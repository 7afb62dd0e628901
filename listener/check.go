package listener

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/listener/internal/httpapi"
	"github.com/millrace/millrace/listener/internal/replication"
	"github.com/millrace/millrace/listener/internal/session"
)

// Finding is something that would keep a workspace from being served.
type Finding struct {
	Connection string
	Err        error
	// Certain is false where the check itself failed, as on a database that is down.
	Certain bool
}

func (f Finding) Error() string { return fmt.Sprintf("connection %s: %v", f.Connection, f.Err) }

// Check looks at control and at each trigger's database for a transaction
// pooler and for what replication lacks. It changes nothing, and needs no schema.
// Its error is for a fault in the files, such as an http trigger without a token.
func Check(ctx context.Context, workspace *engine.Workspace) ([]Finding, error) {
	if err := httpapi.Check(workspace); err != nil {
		return nil, err
	}
	wanted, err := collect(workspace, "")
	if err != nil {
		return nil, err
	}
	findings := wanted.check(ctx, defaultTimeout)
	if url, err := workspace.Control(); err == nil && wanted.subscriptions[url] == nil {
		findings = append(findings, probe(ctx, "control", url, defaultTimeout, nil)...)
	}
	return findings, nil
}

func checkControl(ctx context.Context, workspace *engine.Workspace, timeout time.Duration) error {
	url, err := workspace.Control()
	if err != nil {
		return err
	}
	if found := probe(ctx, "control", url, timeout, nil); found != nil {
		return found[0]
	}
	return nil
}

func (t *triggers) check(ctx context.Context, timeout time.Duration) []Finding {
	var findings []Finding
	for _, url := range slices.Sorted(maps.Keys(t.subscriptions)) {
		findings = append(findings, probe(ctx, t.subscriptions[url][0].Connection, url, timeout, nil)...)
	}
	for _, slot := range slices.Sorted(maps.Keys(t.sources)) {
		source := t.sources[slot]
		findings = append(findings, probe(ctx, source.Connection, source.URL, timeout, func(ctx context.Context, conn *pgx.Conn) error {
			if err := replication.Check(ctx, conn, source); err != nil {
				return fmt.Errorf("replication trigger of project %s: %w", source.Target.Project, err)
			}
			return nil
		})...)
	}
	return findings
}

func probe(ctx context.Context, connection, url string, timeout time.Duration, more func(context.Context, *pgx.Conn) error) []Finding {
	err := visit(ctx, url, timeout, func(ctx context.Context, conn *pgx.Conn) error {
		if err := session.RefusePooler(ctx, conn.PgConn(), url, timeout); err != nil || more == nil {
			return err
		}
		return more(ctx, conn)
	})
	if err == nil {
		return nil
	}
	_, certain := errors.AsType[session.Refusal](err)
	return []Finding{{connection, err, certain}}
}

// visit does one short piece of work on a connection of its own.
func visit(ctx context.Context, url string, timeout time.Duration, work func(context.Context, *pgx.Conn) error) error {
	conn, err := session.Connect(ctx, url, "probe", timeout)
	if err != nil {
		return err
	}
	defer session.Close(conn.PgConn())
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return work(ctx, conn)
}

func refusals(findings []Finding) error {
	var errs []error
	for _, finding := range findings {
		if finding.Certain {
			errs = append(errs, finding)
		}
	}
	return errors.Join(errs...)
}
