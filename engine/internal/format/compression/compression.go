// Package compression packs and unpacks a file as the ending of its name asks, with a library that is faster than Go's own.
package compression

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

const gzipEnding, zipEnding = ".gz", ".zip"

func endingOf(path string) string {
	if ending := strings.ToLower(filepath.Ext(path)); ending == gzipEnding || ending == zipEnding {
		return ending
	}
	return ""
}

// Trim is the path without an ending of .gz or .zip, in any case.
func Trim(path string) string { return path[:len(path)-len(endingOf(path))] }

type packer struct {
	io.Writer
	end func() error
}

func (p packer) Close() error { return p.end() }

// Pack writes the content of the file at path to out. Close ends the archive, and leaves out open.
func Pack(out io.Writer, path string) (io.WriteCloser, error) {
	switch endingOf(path) {
	case gzipEnding:
		packed := gzip.NewWriter(out)
		packed.ModTime = time.Unix(0, 0) // which says that there is none
		return packed, nil
	case zipEnding:
		archive := NewZip(out)
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: filepath.Base(Trim(path)), Method: zip.Deflate, Modified: time.Now()})
		return packer{entry, archive.Close}, err
	}
	return packer{out, func() error { return nil }}, nil
}

// NewZip begins an archive of several files.
func NewZip(out io.Writer) *zip.Writer {
	archive := zip.NewWriter(out)
	archive.RegisterCompressor(zip.Deflate, func(entry io.Writer) (io.WriteCloser, error) { return flate.NewWriter(entry, flate.DefaultCompression) })
	return archive
}

// Unpack reads a file's content. A zip archive must hold one file.
func Unpack(file *os.File) (io.Reader, error) {
	switch endingOf(file.Name()) {
	case gzipEnding:
		content, err := gzip.NewReader(file)
		if err != nil {
			return nil, errors.New("the name ends in .gz, and the file is not compressed with gzip")
		}
		return content, nil
	case zipEnding:
		return onlyEntry(file)
	}
	return file, nil
}

func onlyEntry(file *os.File) (io.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, info.Size())
	const encrypted = 1
	switch {
	case err != nil:
		return nil, errors.New("the name ends in .zip, and the file is not a whole zip archive")
	case len(archive.File) != 1:
		return nil, fmt.Errorf("the archive has %d entries, and must have one; unpack it, or pack the file alone", len(archive.File))
	case archive.File[0].Flags&encrypted != 0:
		return nil, errors.New("the archive is encrypted; unpack it first")
	}
	return archive.File[0].Open()
}
