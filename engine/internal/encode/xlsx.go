package encode

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/notation"
	"github.com/millrace/millrace/engine/internal/operator"
)

// Excel keeps 15 digits of a number, and counts days rightly only from March 1900 to the year 9999.
const (
	sheetDigits               = 15
	daysBefore1970            = 25569
	firstSheetDay, sheetDays  = 61, 2958466
	day                       = 24 * time.Hour
	narrowestCell, widestCell = 12, 60
)

var cellFormats = map[bus.Type]string{
	bus.Date: "yyyy-mm-dd", bus.Time: "[hh]:mm:ss", bus.Timestamp: "yyyy-mm-dd hh:mm:ss", bus.TimestampTZ: "yyyy-mm-dd hh:mm:ss", bus.Int: "0",
}

// cellFormat puts a format that the other file formats know into Excel's terms, in
// which the reader's locale chooses a number's separators. Any other is Excel's own.
func cellFormat(format string) string {
	if date, err := notation.ParseDateFormat(format); err == nil && !strings.Contains(format, `\`) {
		return date.Excel()
	}
	number, err := notation.ParseNumberFormat(format)
	if err != nil {
		return format
	}
	if format = "0"; number.Group != "" {
		format = "#,##0"
	}
	return strings.TrimSuffix(format+"."+strings.Repeat("0", number.Decimals), ".")
}

func (s *Settings) checkSheet(c *operator.Checker) {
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
	w.book.SetZipWriter(func(io.Writer) excelize.ZipWriter { return zip.NewWriter(w.out) })
	if err := w.book.SetSheetName(w.book.GetSheetName(0), w.settings.Sheet); err != nil {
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

// cellOf never makes a formula. What Excel would hold only roughly becomes text, with every digit.
func cellOf(v bus.Value, style int) (any, error) {
	switch number, isNumber := sheetNumber(v); {
	case v.IsInvalid():
		return nil, errors.New(v.Str())
	case v.IsNull():
		return nil, nil
	case v.Type() == bus.Bool:
		return v.Bool(), nil
	case isNumber:
		return excelize.Cell{StyleID: style, Value: number}, nil
	}
	text := v.Text()
	if len(text) > excelize.TotalCellChars && len(utf16.Encode([]rune(text))) > excelize.TotalCellChars {
		return nil, fmt.Errorf("%s is longer than the %d characters that a cell holds", v, excelize.TotalCellChars)
	}
	return text, checkXMLText(text)
}

func sheetNumber(v bus.Value) (float64, bool) {
	switch t := v.Type(); {
	case !v.Finite():
		return 0, false
	case t == bus.Float:
		return toSheetDigits(v.Float())
	case t.Numeric():
		digits := strings.Trim(strings.Replace(v.Text(), ".", "", 1), "-0")
		number, err := strconv.ParseFloat(v.Text(), 64)
		return number, err == nil && len(digits) <= sheetDigits && (digits == "" || math.Abs(number) > 1e-300)
	case t == bus.Time:
		return serial(int64(v.Duration()/day), v.Duration()%day), v.Duration() >= 0
	case t.Dated():
		midnight := v.Time().Truncate(day)
		days := serial(daysBefore1970+midnight.Unix()/86400, v.Time().Sub(midnight))
		return days, days >= firstSheetDay && days < sheetDays
	}
	return 0, false
}

// toSheetDigits rounds, where the library would cut.
func toSheetDigits(number float64) (float64, bool) {
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(number, 'e', sheetDigits-1, 64), 64)
	return rounded, err == nil
}

// serial rounds a time of day up, though never into the next day: LibreOffice
// shows a value just below a second as the second before.
func serial(days int64, clock time.Duration) float64 {
	steps := time.Duration(1e10)
	if days >= 1e5 {
		steps = 1e8
	}
	step := day / steps
	number, _ := toSheetDigits(float64(days) + float64(min((clock+step-1)/step, steps-1))/float64(steps))
	return number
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
