package datadir

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// Kind tells logs from snapshots. It is the first part of a file's name.
type Kind string

// The two kinds of data file.
const (
	Log      Kind = "log"
	Snapshot Kind = "snapshot"
)

// Name returns the name that a server gives a file of this kind.
func (k Kind) Name(zxid txn.Zxid) string { return fmt.Sprintf("%s.%x", k, uint64(zxid)) }

// Content is an open file.
type Content interface {
	io.ReaderAt
	io.Closer
}

// Opener opens some content and returns its size.
type Opener func() (Content, int64, error)

// File is a log or a snapshot.
type File struct {
	Kind Kind
	Path string
	// Zxid is the one in the name. For a file that the user named it is
	// taken from the content, unless Named is set.
	Zxid  txn.Zxid
	Named bool

	// Stream, if set, opens input that can only be read in order, such as a
	// pipe or a gzipped log.
	Stream func() (io.ReadCloser, error)
	// Substitute, if set, opens what stands in for the bytes at Path, as when
	// a planned change is checked before it is made.
	Substitute Opener
}

// Name returns the last element of the path.
func (f *File) Name() string { return filepath.Base(f.Path) }

// Open returns the bytes of a file that is no Stream, and their number.
func (f *File) Open() (Content, int64, error) {
	if f.Substitute != nil {
		return f.Substitute()
	}
	return openPath(f.Path)
}

// openPath opens a regular file for reading.
func openPath(path string) (Content, int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// Reader opens any file for reading from its start.
func (f *File) Reader() (io.ReadCloser, error) {
	if f.Stream != nil {
		return f.Stream()
	}
	content, size, err := f.Open()
	if err != nil {
		return nil, err
	}
	return readCloser{io.NewSectionReader(content, 0, size), content}, nil
}

type readCloser struct {
	io.Reader
	io.Closer
}

// ParseName reads a file's name as a server from 3.6 on does, which ignores
// whatever follows the zxid. Stray is set for a name that no server writes,
// such as log.1.bak. The Kind is empty for any other file.
func ParseName(path string) (file File, stray bool) {
	name := filepath.Base(path)
	parts := strings.Split(name, ".")
	kind := Kind(parts[0])
	if len(parts) < 2 || kind != Log && kind != Snapshot {
		return File{Path: path}, false
	}
	zxid, err := strconv.ParseUint(parts[1], 16, 63)
	if err != nil {
		return File{Path: path}, false
	}
	packed := kind == Snapshot && len(parts) == 3 && snapshot.CompressionByName(name) != snapshot.Plain
	return File{Kind: kind, Path: path, Zxid: txn.Zxid(zxid), Named: true}, len(parts) > 2 && !packed
}

func byZxid(a, b File) int {
	return cmp.Or(cmp.Compare(a.Zxid, b.Zxid), strings.Compare(a.Path, b.Path))
}
