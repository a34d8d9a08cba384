//go:build linux

package main

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/s2"

	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// workloads are described in docs/performance.md.
var workloads = map[string]func(*history){
	"tiny":  func(h *history) { h.startLogging(100, "", nil); h.setUp(2); h.mix(26) },
	"small": func(h *history) { logs(h, 3_000_000, 75_000) },
	"large": func(h *history) {
		h.value = func() []byte { return h.mixed(16_000 + h.IntN(29_000)) }
		logs(h, 30_000, 10_000)
	},
	"tree":     func(h *history) { nodes(h, 1_000_000, "", nil) },
	"tree-10x": func(h *history) { nodes(h, 10_000_000, "", nil) },
	"tree-gz": func(h *history) {
		nodes(h, 1_000_000, ".gz", func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	},
	"tree-snappy": func(h *history) { nodes(h, 1_000_000, ".snappy", newSnappyWriter) },
	"one-4gb-log": func(h *history) { logs(h, 22_000_000, 22_000_000) },
	"10000-logs":  func(h *history) { logs(h, 1_000_000, 100) },
	"real-zeros": func(h *history) {
		logs(h, 3_000_000, 75_000)
		rewriteLogs(h, func([]byte) {})
	},
	"1mb-values": func(h *history) { h.value = func() []byte { return h.mixed(1_000_000) }; logs(h, 1200, 400) },
	"binary":     func(h *history) { h.value = func() []byte { return h.binary(1000) }; logs(h, 500_000, 75_000) },
	"non-ascii":  func(h *history) { h.value = func() []byte { return h.nonASCII(1000) }; logs(h, 500_000, 75_000) },
	"big-multis": bigMultis,
	"big-closes": bigCloses,
	"one-flip": func(h *history) {
		logs(h, 3_000_000, 75_000)
		file := checked(os.OpenFile(checked(filepath.Glob(h.folder + "/log.2c*"))[0], os.O_RDWR, 0))
		r := format.NewReaderAt(file, checked(file.Stat()).Size())
		frame := checked(r.Next())
		for len(frame.Payload) < 150 || frame.Offset < 1<<20 {
			frame = checked(r.Next())
		}
		checked(file.WriteAt([]byte{frame.Payload[100] ^ 1}, frame.Offset+12+100))
	},
	"riddled": func(h *history) {
		logs(h, 600_000, 300_000)
		rewriteLogs(h, func(content []byte) {
			for at := 1000; at < 50<<20; at += 500 + h.IntN(1000) {
				content[at] ^= 0x10
			}
		})
	},
	"noise": func(h *history) {
		h.startLogging(1, "", nil)
		must(os.WriteFile(h.folder+"/log.1", append(format.Header{Version: format.Version}.Append(nil), h.binary(512<<20)...), 0o600))
	},
}

func logs(h *history, count txn.Zxid, perLog int) {
	h.startLogging(perLog, "", nil)
	h.setUp(services)
	h.mix(count)
	h.roll()
}

func nodes(h *history, count int, suffix string, pack func(io.Writer) io.WriteCloser) {
	usual := h.value
	h.value = func() []byte { return h.mixed(20 + h.IntN(104)) }
	for h.setUp(services); h.tree.Len() < count; {
		h.do(h.create())
	}
	h.value = usual
	h.startLogging(100_000, suffix, pack)
	h.mix(h.zxid + 55_000)
}

func bigMultis(h *history) {
	logs(h, 50_000, 75_000)
	for range 3000 {
		multi := txn.Op{Type: txn.Multi}
		for range 250 {
			multi.Ops = append(multi.Ops, h.create(), h.set(), h.set(), h.remove())
		}
		h.do(multi)
	}
}

func bigCloses(h *history) {
	logs(h, 1000, 75_000)
	for range 10 {
		session := h.openSession()
		for i := range 100_000 {
			h.submit(session, txn.Op{Type: txn.Create, Path: fmt.Appendf(nil, "/app/e%x", i), ACL: openACL, Ephemeral: true})
		}
		h.submit(session, txn.Op{Type: txn.CloseSession})
	}
}

// rewriteLogs also fills the holes, as a plain copy does.
func rewriteLogs(h *history, change func(content []byte)) {
	for _, path := range checked(filepath.Glob(h.folder + "/log.*")) {
		content := checked(os.ReadFile(path))
		change(content)
		must(os.WriteFile(path, content, 0o600))
	}
}

// snappyWriter writes the stream of snappy-java, in its blocks of 32 KiB.
type snappyWriter struct{ *bufio.Writer }

func newSnappyWriter(w io.Writer) io.WriteCloser {
	out := snappyWriter{bufio.NewWriter(w)}
	checked(out.WriteString("\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"))
	return out
}

func (w snappyWriter) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		block := p[n:min(n+32<<10, len(p))]
		packed := s2.EncodeSnappy(nil, block)
		_, err = w.Writer.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(packed))), packed...))
		n += len(block)
	}
	return n, err
}

func (w snappyWriter) Close() error { return w.Flush() }
