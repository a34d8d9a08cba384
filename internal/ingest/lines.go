package ingest

import (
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
	source io.Reader
	rest   []byte
	err    error
}

func newSplitter(input io.Reader) *splitter {
	return &splitter{source: transform.NewReader(input, unicode.BOMOverride(transform.Nop))}
}

// next returns as soon as it has a whole line, so that a slow pipe is not held up.
func (s *splitter) next(c *chunk) error {
	c.text, s.rest = append(c.text[:0], s.rest...), s.rest[:0]
	if cap(c.text) > 8*chunkSize {
		c.text, c.payloads, c.decoder = slices.Clone(c.text), nil, txn.JSONDecoder{}
	}
	for s.err == nil {
		if len(c.text) > MaxLine {
			return errLongLine
		}
		c.text = slices.Grow(c.text, chunkSize)
		var n int
		n, s.err = s.source.Read(c.text[len(c.text):][:chunkSize])
		c.text = c.text[:len(c.text)+n]
		if end := bytes.LastIndexByte(c.text[len(c.text)-n:], '\n'); end >= 0 {
			end += len(c.text) - n + 1
			c.text, s.rest = c.text[:end], append(s.rest, c.text[end:]...)
			return nil
		}
	}
	if len(c.text) > 0 && errors.Is(s.err, io.EOF) {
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
