//go:build linux

package main

import (
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
)

// history writes a seeded data directory with true digests, as a server would.
type history struct {
	*rand.Rand
	folder string
	// perLog is the number of transactions after which the log rolls. While it
	// is 0 they go into the tree alone.
	perLog int
	// value makes a node's data.
	value func() []byte

	tree     *tree.Tree
	zxid     txn.Zxid
	live     []string // the leaves that exist
	sessions []txn.SessionID

	file    *os.File
	writer  *format.Writer
	inLog   int
	payload []byte
}

const (
	firstTime = 1_798_761_600_000 // 2027-01-01
	services  = 200
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func checked[T any](value T, err error) T {
	must(err)
	return value
}

func newHistory(dir string) *history {
	h := &history{Rand: rand.New(rand.NewPCG(1, 2)), folder: filepath.Join(dir, datadir.Subdir), tree: tree.New()}
	h.value = func() []byte { return h.mixed(40 + h.IntN(110)) }
	must(os.MkdirAll(h.folder, 0o755))
	return h
}

// startLogging takes a snapshot, and logs all that follows.
func (h *history) startLogging(perLog int, suffix string, pack func(io.Writer) io.WriteCloser) {
	file := checked(os.Create(filepath.Join(h.folder, datadir.Snapshot.Name(h.zxid)+suffix)))
	if h.perLog = perLog; pack == nil {
		must(h.tree.WriteSnapshot(file))
	} else {
		packed := pack(file)
		must(h.tree.WriteSnapshot(packed))
		must(packed.Close())
	}
	must(file.Close())
}

func (h *history) submit(session txn.SessionID, op txn.Op) {
	h.zxid++
	t := txn.Txn{Session: session, Cxid: int32(h.zxid / 50), Zxid: h.zxid, Time: firstTime + int64(h.zxid), Op: op}
	if op.Type == txn.Error {
		t.Digest, t.HasDigest = txn.Digest{Version: txn.DigestVersion, Value: h.tree.Digest()}, true
	} else {
		must(h.tree.Submit(&t))
	}
	if h.perLog == 0 {
		return
	}
	if h.file == nil {
		h.file = checked(os.Create(filepath.Join(h.folder, datadir.Log.Name(h.zxid))))
		h.writer = format.NewWriter(h.file, 0)
	}
	h.payload = t.Append(h.payload[:0])
	must(h.writer.Write(h.payload))
	if h.inLog++; h.inLog == h.perLog {
		h.roll()
	}
}

func (h *history) roll() {
	if h.file != nil {
		must(h.writer.Flush())
		must(h.file.Close())
	}
	h.file, h.inLog = nil, 0
}

func (h *history) do(op txn.Op) { h.submit(h.sessions[h.IntN(len(h.sessions))], op) }

var openACL = txn.WorldACL(31)

func (h *history) openSession() txn.SessionID {
	session := txn.SessionID(0x100000feb730000 + uint64(h.zxid))
	h.submit(session, txn.Op{Type: txn.CreateSession, Timeout: 30000})
	return session
}

// setUp opens sessions and creates the parents, in 2 + 2*n transactions.
func (h *history) setUp(n int) {
	for range n {
		h.sessions = append(h.sessions, h.openSession())
	}
	h.do(txn.Op{Type: txn.Create, Path: []byte("/app"), ACL: openACL})
	h.do(txn.Op{Type: txn.Create, Path: []byte("/probe"), Data: []byte("here"), ACL: openACL})
	for i := range n {
		h.do(txn.Op{Type: txn.Create, Path: fmt.Appendf(nil, "/app/service-%d", i), ACL: openACL})
	}
}

func (h *history) create() txn.Op {
	path := fmt.Sprintf("/app/service-%d/item-%012x", h.IntN(len(h.sessions)), h.Uint64()>>16)
	h.live = append(h.live, path)
	return txn.Op{Type: txn.Create, Path: []byte(path), Data: h.value(), ACL: openACL}
}

// set picks any node with the same chance, which is the worst case for caches.
func (h *history) set() txn.Op {
	return txn.Op{Type: txn.SetData, Path: []byte(h.live[h.IntN(len(h.live))]), Data: h.value(), Version: -1}
}

func (h *history) remove() txn.Op {
	i, last := h.IntN(len(h.live)), len(h.live)-1
	path := h.live[i]
	h.live[i], h.live = h.live[last], h.live[:last]
	return txn.Op{Type: txn.Delete, Path: []byte(path), Version: -1}
}

// mix goes on up to a zxid: a quarter creates, half setData, deletes, multis and errors.
func (h *history) mix(upTo txn.Zxid) {
	for h.zxid < upTo {
		switch n := h.IntN(100); {
		case n < 25 || len(h.live) < 3:
			h.do(h.create())
		case n < 75:
			h.do(h.set())
		case n < 90:
			h.do(h.remove())
		case n < 95:
			h.do(txn.Op{Type: txn.Multi, Ops: []txn.Op{h.create(), h.set(), h.remove()}})
		default:
			h.do(txn.Op{Type: txn.Error, Code: txn.NodeExists})
		}
	}
}

// mixed returns JSON three times in four, and otherwise binary data.
func (h *history) mixed(size int) []byte {
	if h.IntN(4) == 0 {
		return h.binary(size)
	}
	value := append(make([]byte, 0, size+64), '{')
	for len(value) < size-24 {
		value = fmt.Appendf(value, `"host":"node-%d.example","port":%d,`, h.IntN(1000), h.IntN(65536))
	}
	return append(value, `"up":true}`...)
}

func (h *history) binary(size int) []byte {
	value := make([]byte, size)
	for i := range value {
		value[i] = byte(h.Uint32())
	}
	return value
}

func (h *history) nonASCII(size int) (value []byte) {
	words := []string{"配置中心", "значение ", "größe ", "\"設定\":", "🦓", "σύνδεση\n"}
	for len(value) < size {
		value = append(value, words[h.IntN(len(words))]...)
	}
	return value
}
