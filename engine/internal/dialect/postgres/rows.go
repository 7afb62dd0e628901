package postgres

import (
	"context"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/engine/internal/bus"
)

// rows is a result being read.
type rows struct {
	session *session
	schema  bus.Schema
	tags    []bus.Wire
	reader  *pgconn.ResultReader
	cancel  context.CancelFunc
	sheet   *bus.Sheet
}

func (r *rows) Schema() bus.Schema { return r.schema }

func (r *rows) Next(ctx context.Context) (*bus.Batch, error) {
	defer context.AfterFunc(ctx, r.cancel)()
	tap := r.session.tap
	tap.take = r.take
	defer func() { tap.take = nil }()
	for r.reader != nil && r.sheet.Rows() < bus.SheetRows && len(r.sheet.Data) < bus.BatchBytes {
		if r.reader.NextRow() {
			r.add(r.reader.Values())
			continue
		}
		_, err := r.reader.Close()
		r.reader = nil
		if err != nil {
			return nil, classify(ctx, err)
		}
	}
	if r.sheet.Rows() == 0 {
		return nil, nil
	}
	return r.sheet.Batch(r.reader != nil), nil
}

// A row is a count of fields, and then each with its length, which is -1 for null.
const countSize, lengthSize = 2, 4

// take declines the last row of a batch, on which the driver returns.
func (r *rows) take(row []byte) bool {
	sheet := r.sheet
	if sheet.Rows() == bus.SheetRows-1 || len(sheet.Data)+len(row) >= bus.BatchBytes {
		return false
	}
	start, at := len(sheet.Data), countSize
	sheet.Data = append(sheet.Data, row...)
	sheet.BeginRow()
	for i, tag := range r.tags {
		length := int(int32(be.Uint32(row[at:])))
		if length < 0 {
			tag, length = bus.Wire(bus.Untyped), 0
		}
		at += lengthSize + length
		sheet.Mark(i, tag, start+at-length, start+at)
	}
	return true
}

// add takes a row that the driver has read.
func (r *rows) add(values [][]byte) {
	sheet := r.sheet
	sheet.BeginRow()
	for i, value := range values {
		tag, from := r.tags[i], len(sheet.Data)+1
		if value == nil {
			tag = bus.Wire(bus.Untyped)
		}
		sheet.Data = append(append(sheet.Data, 0), value...)
		sheet.Mark(i, tag, from, len(sheet.Data))
	}
}

func (r *rows) Close() {
	r.cancel()
	if r.reader != nil {
		_, _ = r.reader.Close() // the query was cancelled on purpose
		r.reader = nil
	}
}
