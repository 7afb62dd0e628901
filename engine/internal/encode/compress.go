package encode

import (
	"archive/zip"
	"compress/gzip"
	"io"
	"path/filepath"
	"time"

	"github.com/millrace/millrace/engine/internal/pathname"
)

type packer struct {
	io.Writer
	end func() error
}

func (p packer) Close() error { return p.end() }

// Compress packs what is written as the ending of path asks, if it does. Close ends the archive, and leaves out open.
func Compress(out io.Writer, path string) (io.WriteCloser, error) {
	switch pathname.Compression(path) {
	case ".gz":
		return gzip.NewWriter(out), nil
	case ".zip":
		archive := zip.NewWriter(out)
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: filepath.Base(pathname.Uncompressed(path)), Method: zip.Deflate, Modified: time.Now()})
		return packer{entry, archive.Close}, err
	}
	return packer{out, func() error { return nil }}, nil
}
