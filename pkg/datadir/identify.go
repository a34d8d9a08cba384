package datadir

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// identify recognises a file that the user named by its content, or failing
// that by its name. The Kind is empty if it is neither a log nor a snapshot.
func identify(path string, stdin io.Reader) (File, error) {
	file, _ := ParseName(path)
	source, seekable := io.NopCloser(stdin), false
	if path != Stdin {
		opened, err := os.Open(path)
		if err != nil {
			return File{}, err
		}
		info, err := opened.Stat()
		if source, seekable = opened, err == nil && info.Mode().IsRegular(); seekable {
			defer opened.Close()
		}
	} else if stdin == nil {
		return File{}, errors.New("this command cannot read standard input; name a directory or a file")
	}
	plain, compression := snapshot.Decompress(source)
	buffered := bufio.NewReaderSize(plain, 64<<10)
	const throughFirstZxid = format.HeaderSize + format.MinFrameSize
	start, err := buffered.Peek(throughFirstZxid)
	switch {
	case bytes.HasPrefix(start, []byte(snapshot.Magic)):
		file.Kind = Snapshot
	case bytes.HasPrefix(start, []byte(format.Magic)):
		file.Kind = Log
	case err != nil && !errors.Is(err, io.EOF) && compression == snapshot.Plain:
		return File{}, fmt.Errorf("%s: %w", path, err)
	case file.Kind == "":
		if start, _ = buffered.Peek(buffered.Size()); format.IsVersion1(start) || hasFrame(start) {
			file.Kind = Log
		}
	}
	if byName, _ := ParseName(path); byName.Kind != file.Kind {
		file.Zxid, file.Named = 0, false
	}
	if file.Kind == Log && !file.Named && len(start) >= throughFirstZxid {
		file.Zxid = txn.ZxidOf(start[format.HeaderSize+format.Overhead-1:])
	}
	switch {
	case !seekable:
		file.Stream = func() (io.ReadCloser, error) { return readCloser{buffered, source}, nil }
	case file.Kind == Log && compression != snapshot.Plain:
		file.Stream = func() (io.ReadCloser, error) {
			opened, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			plain, _ := snapshot.Decompress(opened)
			return readCloser{plain, opened}, nil
		}
	}
	return file, nil
}

// hasFrame recognises a log whose header is lost by the frame behind it.
func hasFrame(start []byte) bool {
	var r format.Reader
	r.Reset(bytes.NewReader(start), int64(len(start)), format.HeaderSize, format.HeaderSize+1)
	_, err := r.Next()
	return err == nil
}
