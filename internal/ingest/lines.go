package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/zklog/zklog/pkg/txn"
)

const (
	chunkSize = 256 << 10
	// MaxLine is the longest input line: 32 times a server's default limit on a value.
	MaxLine = 32 << 20
)

// chunk is some whole lines of the input, and what they hold.
type chunk struct {
	text     []byte
	decoder  txn.JSONDecoder
	scratch  txn.Txn
	payloads []byte
	lines    []line
	count    int // of all its lines, blank ones too
}

// line is a record's payload, the text of a request, or the error in either.
type line struct {
	number  int // within its chunk, from 1
	payload [2]int
	request []byte
	err     error
}

var errLongLine = fmt.Errorf("the line is longer than %d MiB; give one JSON object a line", MaxLine>>20)

// splitter cuts a stream into chunks at line ends.
type splitter struct {
	input  *bufio.Reader
	source io.Reader // input as UTF-8
	rest   []byte
	err    error
}

func newSplitter(input io.Reader) *splitter {
	buffered := bufio.NewReaderSize(input, chunkSize)
	return &splitter{input: buffered, source: transform.NewReader(buffered, unicode.BOMOverride(transform.Nop))}
}

// next returns the whole lines at hand, so that a slow pipe is not held up.
func (s *splitter) next(c *chunk) error {
	c.text, s.rest = append(c.text[:0], s.rest...), s.rest[:0]
	if cap(c.text) > 8*chunkSize {
		c.text, c.payloads, c.decoder = slices.Clone(c.text), nil, txn.JSONDecoder{}
	}
	end := 0 // of the last whole line
	for s.err == nil && (end == 0 || s.input.Buffered() > 0 && len(c.text) < chunkSize) {
		if len(c.text) > MaxLine {
			return errLongLine
		}
		var n int
		start := len(c.text)
		c.text = slices.Grow(c.text, chunkSize)
		n, s.err = s.source.Read(c.text[start:][:chunkSize])
		c.text = c.text[:start+n]
		if i := bytes.LastIndexByte(c.text[start:], '\n'); i >= 0 {
			end = start + i + 1
		}
	}
	if errors.Is(s.err, io.EOF) {
		end = len(c.text)
	}
	if c.text, s.rest = c.text[:end], append(s.rest, c.text[end:]...); end > 0 {
		return nil
	}
	return s.err
}

// parse encodes the records. A request needs the tree, and so has to wait its turn.
func (c *chunk) parse(now int64) {
	c.payloads, c.lines, c.count, c.decoder.Now = c.payloads[:0], c.lines[:0], 0, now
	for text := range bytes.Lines(c.text) {
		// A byte order mark also turns up where files were joined.
		text = bytes.TrimPrefix(text, []byte("\ufeff"))
		if c.count++; len(bytes.TrimSpace(text)) == 0 {
			continue
		}
		l, start := line{number: c.count, request: text}, len(c.payloads)
		isRecord, err := c.decoder.Decode(text, &c.scratch)
		if err == nil && isRecord {
			c.payloads = c.scratch.Append(c.payloads)
			l.payload, l.request = [2]int{start, len(c.payloads)}, nil
			err = c.scratch.Decode(c.payloads[start:])
		}
		l.err = err
		if c.lines = append(c.lines, l); err != nil {
			return
		}
	}
}
