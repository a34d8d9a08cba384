package snapshot

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
)

// Compression is how a snapshot file is packed.
type Compression string

// The values of ZooKeeper's snapshot.compression.method.
const (
	Plain  Compression = ""
	Gzip   Compression = "gz"
	Snappy Compression = "snappy"
)

func (c Compression) String() string { return cmp.Or(string(c), "plain") }

const (
	gzipMagic   = "\x1f\x8b"
	snappyMagic = "\x82SNAPPY\x00"
	// maxSnappyBlock is far above the 32 KiB that a server writes.
	maxSnappyBlock = 4 << 20
)

// CompressionByName returns what a server takes a file of this name for.
func CompressionByName(name string) Compression {
	if c := Compression(strings.ToLower(strings.TrimPrefix(filepath.Ext(name), "."))); c == Gzip || c == Snappy {
		return c
	}
	return Plain
}

// IsCandidate reports whether a server would try to load a file with this name
// and content. It passes over other files without a word.
func IsCandidate(name string, file io.ReaderAt, size int64) bool {
	want, at := endMark, size-int64(len(endMark))
	switch CompressionByName(name) {
	case Gzip:
		want, at = gzipMagic, 0
	case Snappy:
		want, at = snappyMagic, 0
	case Plain:
		if size < 10 {
			return false
		}
	}
	got := make([]byte, len(want))
	n, _ := file.ReadAt(got, at)
	return string(got[:n]) == want
}

// Decompress returns the plain bytes of r, which is recognised by its content.
func Decompress(r io.Reader) (io.Reader, Compression) {
	// Reads as large as the buffer bypass it.
	buffered := bufio.NewReaderSize(r, 64<<10)
	start, _ := buffered.Peek(len(snappyMagic))
	switch {
	case strings.HasPrefix(string(start), gzipMagic):
		return &gzipReader{source: buffered}, Gzip
	case string(start) == snappyMagic:
		return &snappyReader{source: buffered}, Snappy
	}
	return buffered, Plain
}

// gzipReader puts off reading the gzip header, so that all errors come from Read.
type gzipReader struct {
	source io.Reader
	inner  *gzip.Reader
}

func (g *gzipReader) Read(p []byte) (n int, err error) {
	if g.inner == nil {
		if g.inner, err = gzip.NewReader(g.source); err != nil {
			return 0, err
		}
	}
	return g.inner.Read(p)
}

// snappyReader reads the stream of snappy-java, which is not the standard
// framing: a 16-byte header, then raw blocks that each follow their length.
type snappyReader struct {
	source  *bufio.Reader
	started bool
	packed  []byte
	block   []byte
	unread  []byte
}

var errSnappy = errors.New("snappy: corrupt block")

func (s *snappyReader) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		if err := s.nextBlock(); err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *snappyReader) nextBlock() error {
	if !s.started {
		s.started = true
		if _, err := s.source.Discard(16); err != nil {
			return err
		}
	}
	var head [4]byte
	if _, err := io.ReadFull(s.source, head[:]); err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > maxSnappyBlock {
		return errSnappy
	}
	s.packed = slices.Grow(s.packed[:0], int(size))[:size]
	if _, err := io.ReadFull(s.source, s.packed); err != nil {
		return err
	}
	n, err := s2.DecodedLen(s.packed)
	if err != nil || n > maxSnappyBlock {
		return errSnappy
	}
	if s.block, err = s2.Decode(s.block[:cap(s.block)], s.packed); err != nil {
		return errSnappy
	}
	s.unread = s.block
	return nil
}
