package encode

import (
	"cmp"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/format/compression"
)

const narrowestCell, widestCell = 12, 60

func (s *Settings) checkSheet(c Checker) {
	if s.Sheet == "" || len(utf16.Encode([]rune(s.Sheet))) > excelize.MaxSheetNameLength || strings.ContainsAny(s.Sheet, `:\/?*[]`) || strings.Trim(s.Sheet, "'") != s.Sheet {
		c.Errorf(s.At("sheet"), `the name of a sheet has 1 to 31 characters, none of : \ / ? * [ ], and no apostrophe at either end`)
	}
}

func (s *Settings) bindSheet(f *Format, schema bus.Schema) error {
	columns, err := s.bindColumns(schema, f.charset)
	for _, c := range columns {
		if err := checkXMLText(c.label); err != nil {
			return fault.New(fault.Setup, "the header: %w", err)
		}
	}
	f.body = func(out *sink) Writer { return &sheetWriter{settings: s, columns: columns, out: out} }
	return err
}

type sheetWriter struct {
	settings *Settings
	columns  []flatColumn
	out      io.Writer

	book   *excelize.File
	stream *excelize.StreamWriter
	styles []int
	cells  []any
	rows   int
}

func (w *sheetWriter) begin() (err error) {
	if w.book != nil {
		return nil
	}
	w.book = excelize.NewFile()
	// Left to itself, the library would build the whole archive in memory.
	w.book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return compression.NewZip(w.out) })
	if err := w.book.SetSheetName(w.book.GetSheetName(0), w.settings.Sheet); err != nil {
		return err
	}
	// The range is not known yet, and some programs would read no further than the library's A1.
	if err := w.book.SetSheetDimension(w.settings.Sheet, ""); err != nil {
		return err
	}
	if w.stream, err = w.book.NewStreamWriter(w.settings.Sheet); err != nil {
		return err
	}
	bold, err := w.book.NewStyle(&excelize.Style{Font: &excelize.Font{Bold: true}})
	w.styles, w.cells = make([]int, len(w.columns)), make([]any, len(w.columns))
	for i, c := range w.columns {
		format := cmp.Or(cellFormat(c.Format), cellFormats[c.typ])
		if format != "" && err == nil {
			w.styles[i], err = w.book.NewStyle(&excelize.Style{CustomNumFmt: &format})
		}
		// A date in too narrow a column shows as ###.
		err = errors.Join(err, w.stream.SetColWidth(i+1, i+1, float64(min(max(narrowestCell, len(c.label)+2, len(format)+2), widestCell))))
		w.cells[i] = excelize.Cell{StyleID: bold, Value: c.label}
	}
	if err != nil || !w.settings.hasHeader() {
		return err
	}
	if err := w.stream.SetPanes(&excelize.Panes{Freeze: true, YSplit: 1, TopLeftCell: "A2", ActivePane: "bottomLeft"}); err != nil {
		return err
	}
	return w.addRow()
}

func (w *sheetWriter) addRow() error {
	if w.rows++; w.rows > excelize.TotalRows {
		return fault.New(fault.BadData, "a sheet holds at most %d rows; put a {column} in the path to divide them among files, or write csv", excelize.TotalRows)
	}
	return w.stream.SetRow("A"+strconv.Itoa(w.rows), w.cells)
}

func (w *sheetWriter) Write(_ int, batch *bus.Batch) error {
	err := w.begin()
	for row := 0; row < batch.Rows && err == nil; row++ {
		for i := range w.columns {
			if w.cells[i], err = cellOf(batch.At(row, w.columns[i].index), w.styles[i]); err != nil {
				return badValue(batch, row, w.columns[i].label, err)
			}
		}
		err = w.addRow()
	}
	return err
}

func (w *sheetWriter) End() error {
	if err := w.begin(); err != nil {
		return err
	}
	if err := w.stream.Flush(); err != nil {
		return err
	}
	return w.book.Write(io.Discard)
}

func (w *sheetWriter) Close() {
	if w.book != nil {
		_ = w.book.Close() // only removes its temporary file
	}
}
