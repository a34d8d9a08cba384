package edit

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"
	"sync"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/padding"
)

// Piece is Length bytes: those in Bytes, those from Offset in the file at Path,
// or else zeros.
type Piece struct {
	Bytes          []byte
	Path           string
	Offset, Length int64
}

// Content describes the bytes of a file without holding them all.
type Content []Piece

// Literal returns the Content that is p.
func Literal(p []byte) Content { return Content{{Bytes: p, Length: int64(len(p))}} }

// Write adds a copy of p, so that a Content can be built like a file.
func (c *Content) Write(p []byte) (int, error) {
	*c = append(*c, Literal(slices.Clone(p))...)
	return len(p), nil
}

// Size returns the number of bytes.
func (c Content) Size() (size int64) {
	for _, piece := range c {
		size += piece.Length
	}
	return size
}

// Split returns the first n bytes, filled up with zeros, and the rest. It may
// change c, which lets a run of splits take linear time.
func (c Content) Split(n int64) (head, rest Content) {
	for ; len(c) > 0 && c[0].Length <= n; c = c[1:] {
		head, n = append(head, c[0]), n-c[0].Length
	}
	if n == 0 {
		return head, c
	} else if len(c) == 0 {
		return append(head, Piece{Length: n}), nil
	}
	first := c[0]
	if first.Length, c[0].Offset, c[0].Length = n, c[0].Offset+n, c[0].Length-n; first.Bytes != nil {
		first.Bytes, c[0].Bytes = first.Bytes[:n], first.Bytes[n:]
	}
	return append(head, first), c
}

// Patch replaces Length bytes at Offset.
type Patch struct {
	Offset, Length int64
	With           Content
}

// patched returns c with patches, which must be in order and not overlap.
func (c Content) patched(patches []Patch) (result Content) {
	rest, at := slices.Clone(c), int64(0)
	for _, patch := range patches {
		var kept Content
		kept, rest = rest.Split(patch.Offset - at)
		_, rest = rest.Split(patch.Length)
		result, at = append(append(result, kept...), patch.With...), patch.Offset+patch.Length
	}
	return append(result, rest...)
}

// Open returns a reader of the bytes, and their number.
func (c Content) Open() (datadir.Content, int64, error) { return c.opener()() }

// opener indexes the pieces once, for any number of readers.
func (c Content) opener() datadir.Opener {
	var pieces Content
	var starts []int64
	var size int64
	for _, piece := range c {
		if piece.Length > 0 {
			pieces, starts, size = append(pieces, piece), append(starts, size), size+piece.Length
		}
	}
	return func() (datadir.Content, int64, error) {
		return &view{pieces: pieces, starts: starts, size: size, files: map[string]*os.File{}}, size, nil
	}
}

// view is an open Content.
type view struct {
	pieces Content
	starts []int64
	size   int64

	mu    sync.Mutex
	files map[string]*os.File
}

func (v *view) file(path string) (file *os.File, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if file = v.files[path]; file == nil {
		if file, err = os.Open(path); err == nil {
			v.files[path] = file
		}
	}
	return file, err
}

// locate returns the index of the piece that holds an offset below v.size.
func (v *view) locate(offset int64) int {
	i, found := slices.BinarySearch(v.starts, offset)
	if !found {
		i--
	}
	return i
}

func (v *view) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset >= v.size {
			return n, io.EOF
		}
		i := v.locate(offset)
		piece, within := v.pieces[i], offset-v.starts[i]
		part := p[n:][:min(int64(len(p)-n), piece.Length-within)]
		switch {
		case piece.Bytes != nil:
			copy(part, piece.Bytes[within:])
		case piece.Path == "":
			clear(part)
		default:
			file, err := v.file(piece.Path)
			if err == nil {
				_, err = file.ReadAt(part, piece.Offset+within)
			}
			if errors.Is(err, io.EOF) {
				err = &os.PathError{Op: "read", Path: piece.Path, Err: io.ErrUnexpectedEOF}
			}
			if err != nil {
				return n, err
			}
		}
		n, offset = n+len(part), offset+int64(len(part))
	}
	return n, nil
}

// DataExtent makes a view a padding.Sparse.
func (v *view) DataExtent(offset int64) (start, end int64) {
	for offset < v.size {
		i := v.locate(offset)
		piece, pieceEnd := v.pieces[i], v.starts[i]+v.pieces[i].Length
		if piece.Path != "" {
			file, err := v.file(piece.Path)
			if err != nil {
				return offset, pieceEnd // reading it reports the error
			}
			shift := piece.Offset - v.starts[i]
			if start, end = padding.Extent(file, offset+shift, pieceEnd+shift); start < end {
				return start - shift, end - shift
			}
		} else if piece.Bytes != nil {
			return offset, pieceEnd
		}
		offset = pieceEnd
	}
	return math.MaxInt64, math.MaxInt64
}

func (v *view) Close() (err error) {
	for _, file := range v.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

const blockSize = 256 << 10

var blocks = sync.Pool{New: func() any { return new([blockSize]byte) }}

// eachBlock passes on the blocks that are not all zeros, with their offsets.
// Blocks are aligned, so they do not depend on where the holes are.
func (c Content) eachBlock(ctx context.Context, use func(p []byte, offset int64) error) error {
	source, size, _ := c.Open()
	defer source.Close()
	block := blocks.Get().(*[blockSize]byte)
	defer blocks.Put(block)
	for offset := int64(0); offset < size; {
		start, end := padding.Extent(source, offset, size)
		if start == size {
			break
		}
		for offset = start - start%blockSize; offset < end; offset += blockSize {
			p := block[:min(blockSize, size-offset)]
			_, err := source.ReadAt(p, offset)
			if p = padding.Trim(p); err == nil && len(p) > 0 {
				err = use(p, offset)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeTo fills an empty file, leaving holes for zeros.
func (c Content) writeTo(ctx context.Context, file *os.File) error {
	err := c.eachBlock(ctx, func(p []byte, offset int64) error {
		_, err := file.WriteAt(p, offset)
		return err
	})
	return cmp.Or(err, file.Truncate(c.Size()))
}

// fingerprint tells one content from another.
type fingerprint struct {
	Size int64 `json:"size"`
	// CRC is the CRC-32C of each 256 KiB block that is not all zeros, without
	// its trailing zeros, and followed by its offset in 8 big-endian bytes.
	CRC uint32 `json:"crc32c"`
}

func (c Content) fingerprint(ctx context.Context) (fingerprint, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	err := c.eachBlock(ctx, func(p []byte, offset int64) error {
		_, _ = sum.Write(p) // a hash takes all
		return binary.Write(sum, binary.BigEndian, offset)
	})
	return fingerprint{c.Size(), sum.Sum32()}, err
}

// onDisk returns the Content of a file as it is now.
func onDisk(path string) (Content, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return Content{{Path: path, Length: info.Size()}}, nil
}
