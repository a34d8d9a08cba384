//go:build linux

package main

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/padding"
	"github.com/zklog/zklog/pkg/txnlog"
)

// helpers run as processes of their own: `bench NAME DIR [ARGUMENT]`. That
// keeps this one small, as a child's peak memory starts from its parent's.
var helpers = map[string]func(dir string, args []string){
	"make": func(dir string, args []string) {
		h := newHistory(dir)
		workloads[args[0]](h)
		h.roll()
		unix.Sync()
	},
	"bytes":    readBytes,
	"evict":    evict,
	"Iterator": func(dir string, _ []string) { iterate(dir, func(*txnlog.Record) {}) },
	"Appender": copyLogs,
}

func open(dir string) *datadir.Dir {
	return checked(datadir.Open(datadir.Options{AllowEmpty: true}, dir))
}

// readBytes reads all that is no hole on all cores, and does nothing with it.
func readBytes(dir string, _ []string) {
	const block, share = 256 << 10, 16 << 20
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	buffers := make(chan []byte, runtime.GOMAXPROCS(0))
	for range cap(buffers) {
		buffers <- make([]byte, block)
	}
	for _, file := range open(dir).Files() {
		content, size, err := file.Open() // the process ends soon, and the collector closes them
		must(err)
		for from, end := padding.Extent(content, 0, size); from < size; from, end = padding.Extent(content, from, size) {
			start, stop := from, min(end, from+share)
			from = stop
			group.Go(func() (err error) {
				buffer := <-buffers
				for ; start < stop && err == nil; start += block {
					_, err = content.ReadAt(buffer[:min(block, stop-start)], start)
				}
				buffers <- buffer
				return err
			})
		}
	}
	must(group.Wait())
}

// evict drops a directory's files from the page cache.
func evict(dir string, _ []string) {
	for _, path := range open(dir).Paths() {
		file := checked(os.Open(path))
		must(errors.Join(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED), file.Close()))
	}
}

func iterate(dir string, use func(*txnlog.Record)) {
	it := txnlog.Read(open(dir).Logs, 0)
	defer it.Close()
	for {
		record, err := it.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		must(err)
		use(record)
	}
}

// copyLogs does with the library what the peer's copy does.
func copyLogs(dir string, args []string) {
	appender := checked(txnlog.OpenAppender(context.Background(), open(args[0])))
	var payload []byte
	iterate(dir, func(record *txnlog.Record) {
		payload = record.Append(payload[:0])
		if must(appender.Append(payload)); record.Zxid%1000 == 0 {
			must(appender.Commit())
		}
	})
	must(appender.Close())
}
