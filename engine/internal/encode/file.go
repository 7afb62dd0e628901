package encode

import (
	"io"
	"reflect"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/config"
	"github.com/millrace/millrace/engine/internal/fault"
	"github.com/millrace/millrace/engine/internal/notation"
	"github.com/millrace/millrace/engine/internal/operator"
)

// FileSettings are Settings, and those that only a whole file has.
type FileSettings struct {
	Settings
	Encoding  notation.Charset `yaml:"encoding" default:"utf-8" doc:"The text encoding, such as windows-1250. A character that it lacks is an error."`
	BOM       bool             `yaml:"bom" doc:"Begins the file with a byte order mark, by which Excel knows UTF-8."`
	EndOfFile notation.Literal `yaml:"end_of_file" doc:"Text that ends every file that is not wholly empty."`
}

// CheckFile is CheckFormat for a file.
func (s *FileSettings) CheckFile(c *operator.Checker, implied, extension string) {
	if extension == ".tsv" && !s.Has("separator") {
		s.Separator = "\t"
	}
	s.CheckFormat(c, implied)
	for _, key := range []string{"encoding", "bom", "end_of_file"} {
		if s.Has(key) && s.Format != "" && !s.IsText() {
			c.Errorf(s.At(key), "%s is a setting of text formats, and the format is %s", key, s.Format)
		}
	}
	if s.BOM && !s.Encoding.Unicode() {
		c.Errorf(s.At("bom"), "%s has no byte order mark", s.Encoding)
	}
	if err := s.Encoding.Check(string(s.EndOfFile)); err != nil {
		c.Errorf(s.At("end_of_file"), "%v", err)
	}
}

// Writer takes the rows of one file. The rows of each from must precede those of the next.
type Writer interface {
	Write(from int, batch *bus.Batch) error
	// End writes what is still owed.
	End() error
	// Close frees what the writer holds. It must always be called.
	Close()
}

// Format is settings bound to the columns of a run. It can write any number of files.
type Format struct {
	// A file is Mark, Header, the body and Trailer. All are encoded already.
	Mark, Header, Trailer []byte
	// Newline ends every body that is not empty, in the formats that are made of lines.
	Newline []byte
	// Between goes between two bodies.
	Between []byte

	charset notation.Charset
	body    func(*sink) Writer
}

// Bind checks the settings against the columns of each from, for text that is not a file.
func (s *Settings) Bind(env *operator.Env, inputs ...bus.Schema) (*Format, error) {
	return s.bind(env, inputs, notation.Charset{}, false)
}

// BindFile checks the settings against the columns of each from.
func (s *FileSettings) BindFile(env *operator.Env, inputs ...bus.Schema) (*Format, error) {
	f, err := s.bind(env, inputs, s.Encoding, true)
	if err != nil || !s.IsText() {
		return f, err
	}
	if s.BOM || s.Encoding.NeedsMark() {
		f.Mark = []byte("\uFEFF")
	}
	f.Trailer = []byte(s.EndOfFile)
	for _, part := range []*[]byte{&f.Mark, &f.Header, &f.Trailer, &f.Newline, &f.Between} {
		if *part, err = s.Encoding.Encode(*part); err != nil {
			return nil, fault.New(fault.Setup, "the header or a separator cannot be written: %w", err)
		}
	}
	return f, nil
}

func (s *Settings) bind(env *operator.Env, inputs []bus.Schema, charset notation.Charset, file bool) (*Format, error) {
	f := &Format{charset: charset}
	var err error
	switch s.Format {
	case "csv":
		err = s.bindCSV(f, inputs[0])
	case "fixed":
		err = s.bindFixed(f, inputs[0])
	case "kvf":
		err = s.bindKVF(f, inputs[0])
	case "xlsx":
		err = s.bindSheet(f, inputs[0])
	case "xml":
		err = s.bindXML(f, inputs, file)
	case "json", "jsonl":
		err = s.bindJSON(f, inputs[0])
	case "template":
		err = s.bindTemplate(f, env, inputs[0])
	default:
		bindBinary(f, inputs[0])
	}
	return f, err
}

// Body returns a writer of records alone, without Mark, Header and Trailer.
func (f *Format) Body(out io.Writer) Writer { return f.body(&sink{out: out, charset: f.charset}) }

// File returns a writer of a whole file.
func (f *Format) File(out io.Writer) Writer {
	s := &sink{out: out, charset: f.charset, leading: append(f.Mark[:len(f.Mark):len(f.Mark)], f.Header...)}
	return &fileWriter{f.body(s), s, f}
}

type fileWriter struct {
	Writer
	sink   *sink
	format *Format
}

func (w *fileWriter) End() error {
	if err := w.Writer.End(); err != nil {
		return err
	}
	if !w.sink.begun && len(w.format.Header) == 0 {
		return nil
	}
	_, err := w.sink.Write(w.format.Trailer)
	return err
}

// flushAt is how much a writer gathers before it hands it on.
const flushAt = 64 << 10

// sink gathers UTF-8 text, and writes it in the file's encoding.
type sink struct {
	text []byte

	out     io.Writer
	charset notation.Charset
	leading []byte
	begun   bool
}

// Write takes bytes that are encoded already.
func (s *sink) Write(data []byte) (int, error) {
	if !s.begun {
		s.begun = true
		if _, err := s.out.Write(s.leading); err != nil {
			return 0, err
		}
	}
	return s.out.Write(data)
}

// spill is flush, once enough has gathered.
func (s *sink) spill() error {
	if len(s.text) < flushAt {
		return nil
	}
	return s.flush()
}

func (s *sink) flush() error {
	if len(s.text) == 0 {
		return nil
	}
	data, err := s.charset.Encode(s.text)
	if s.text = s.text[:0]; err == nil {
		_, err = s.Write(data)
	}
	return err
}

// FileKeys lists the keys of FileSettings.
func FileKeys() []string {
	var keys []string
	for _, field := range config.Fields(reflect.TypeFor[FileSettings]()) {
		keys = append(keys, field.Name)
	}
	return keys
}
