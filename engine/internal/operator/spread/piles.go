package spread

import (
	"context"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// piles keeps rows under names in bounded memory, and gives them back name by name, each name's in their order.
type piles struct {
	schema bus.Schema
	sorter bus.Sorter
	// open holds the rows of the present batch that are not in the sorter yet.
	open    map[string]*pile
	touched []*pile
}

type pile struct {
	name, rows []byte
	// queue, unless nil, takes its rows.
	queue *queue
}

// find returns a name's pile, and whether it is new.
func (p *piles) find(name string) (*pile, bool) {
	if found := p.open[name]; found != nil {
		return found, false
	}
	p.open[name] = &pile{name: []byte(name)}
	return p.open[name], true
}

// add keeps a row. flush must follow the last of its batch.
func (p *piles) add(to *pile, batch *bus.Batch, row int) error {
	if len(to.rows) == 0 {
		p.touched = append(p.touched, to)
	}
	to.rows = batch.EncodeRow(to.rows, row)
	if len(to.rows) < bus.LongestStretch {
		return nil
	}
	return p.file(to)
}

func (p *piles) file(from *pile) error {
	rows := from.rows
	from.rows = rows[:0]
	if cap(rows)*len(p.open) > 2*bus.BatchBytes { // all piles together keep room for little more than a batch
		from.rows = nil
	}
	if len(rows) == 0 {
		return nil
	}
	return p.sorter.Add(from.name, rows)
}

func (p *piles) flush() error {
	for _, from := range p.touched {
		if err := p.file(from); err != nil {
			return err
		}
	}
	p.touched = p.touched[:0]
	return nil
}

// named is some rows of one name.
type named struct {
	name string
	rows *bus.Batch
}

// each passes on the rows in the order of their names. It reads a batch ahead of visit.
func (p *piles) each(ctx context.Context, visit func(named) error) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	batches := make(chan named)
	var readErr, visitErr error
	go func() {
		defer close(batches)
		readErr = fault.Catch(func() error { return p.read(reading, batches) })
	}()
	for batch := range batches {
		if visitErr == nil {
			visitErr = fault.Catch(func() error { return visit(batch) })
		}
		if visitErr != nil {
			stop()
		}
	}
	if visitErr != nil {
		return visitErr
	}
	return readErr
}

func (p *piles) read(ctx context.Context, batches chan<- named) error {
	builder, name := bus.NewBuilder(p.schema), ""
	for entry, err := range p.sorter.All() {
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
		if builder.Full() || builder.Rows() > 0 && name != string(entry.Key) {
			batches <- named{name, builder.Batch()}
		}
		if builder.Rows() == 0 {
			name = string(entry.Key)
		}
		builder.AppendEncoded(entry.Payload)
	}
	if builder.Rows() > 0 {
		batches <- named{name, builder.Batch()}
	}
	return nil
}
