package e2e

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/zklog/zklog/internal/zktest"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// site is a frame of a sound directory, and a number for any further choice.
type site struct {
	Log         string
	Offset, End int
	Zxid        txn.Zxid
	Salt        int
	payload     []byte
}

func sites(t zktest.T, path string) (all []site) {
	t.Helper()
	dir, err := datadir.Open(datadir.Options{}, path)
	zktest.Must(t, err)
	it := txnlog.Read(dir.Logs, 0)
	defer it.Close()
	for {
		r, err := it.Next()
		if errors.Is(err, io.EOF) {
			return all
		}
		zktest.Must(t, err)
		all = append(all, site{Log: r.Log.Name(), Offset: int(r.Frame.Offset), End: int(r.Frame.End()), Zxid: r.Zxid, payload: bytes.Clone(r.Frame.Payload)})
	}
}

func frames(t zktest.T, path string) (payloads [][]byte) {
	t.Helper()
	for _, s := range sites(t, path) {
		payloads = append(payloads, s.payload)
	}
	return payloads
}

// harm is one kind of damage, done to a version-2.
type harm func(t zktest.T, folder string, at site)

// toLog changes the bytes of the site's log, as far as earlier damage has left them.
func toLog(change func(log []byte, at site) []byte) harm {
	return func(t zktest.T, folder string, at site) {
		if log, err := os.ReadFile(filepath.Join(folder, at.Log)); err == nil && len(log) >= at.End {
			zktest.Write(t, filepath.Join(folder, at.Log), change(log, at))
		}
	}
}

func inPlace(change func(frame []byte, salt int)) harm {
	return toLog(func(log []byte, at site) []byte {
		change(log[at.Offset:at.End], at.Salt)
		return log
	})
}

func withLength(length int32) harm {
	return inPlace(func(frame []byte, _ int) { binary.BigEndian.PutUint32(frame[8:], uint32(length)) })
}

// withPayload puts another record, with a good checksum, in the site's place.
func withPayload(change func(payload []byte) []byte) harm {
	return toLog(func(log []byte, at site) []byte {
		return slices.Replace(log, at.Offset, at.End, format.AppendFrame(nil, change(bytes.Clone(at.payload)))...)
	})
}

// toSnapshot changes one snapshot, counting from the newest.
func toSnapshot(change func(path string, content []byte, salt int) error) harm {
	return func(t zktest.T, folder string, at site) {
		dir, err := datadir.Open(datadir.Options{AllowEmpty: true}, folder)
		if zktest.Must(t, err); len(dir.Snapshots) > 0 {
			path := dir.Snapshots[len(dir.Snapshots)-1-at.Salt%len(dir.Snapshots)].Path
			zktest.Must(t, change(path, zktest.Read(t, path), at.Salt))
			if content, err := os.ReadFile(path); err == nil {
				zktest.Write(t, path, content)
			}
		}
	}
}

func renamed(name func(at site) string) harm {
	return func(_ zktest.T, folder string, at site) {
		if _, err := os.Stat(filepath.Join(folder, name(at))); err != nil {
			_ = os.Rename(filepath.Join(folder, at.Log), filepath.Join(folder, name(at))) // earlier damage may have taken it
		}
	}
}

func newest(t zktest.T, folder string) txn.Zxid {
	dir, err := datadir.Open(datadir.Options{AllowEmpty: true}, folder)
	zktest.Must(t, err)
	tail, err := txnlog.Last(context.Background(), dir.Logs)
	zktest.Must(t, err)
	return tail.Zxid
}

var harms = map[string]harm{
	"changed byte":      inPlace(func(f []byte, salt int) { f[12+(44+salt)%(len(f)-13)] ^= byte(1 + salt%255) }),
	"two changed bytes": inPlace(func(f []byte, salt int) { f[12+salt%(len(f)-13)] += 3; f[12+(salt+7)%(len(f)-13)] += 5 }),
	"changed checksum":  inPlace(func(f []byte, salt int) { f[7-salt%8] ^= 0x10 }),
	"no end mark":       inPlace(func(f []byte, _ int) { f[len(f)-1] = 0 }),
	"wrong length":      inPlace(func(f []byte, salt int) { f[11] += byte(1 + salt%9) }),
	"huge length":       withLength(0x7fffff00),
	"length past end":   withLength(1_000_000),
	"length -1":         withLength(-1),
	"length 0":          withLength(0),
	"zeroed record":     inPlace(func(f []byte, _ int) { clear(f) }),
	"zeroed block": toLog(func(log []byte, at site) []byte {
		clear(log[at.Offset+at.Salt%(at.End-at.Offset):][:min(512, len(log)-at.End)])
		return log
	}),
	"cut in a record": toLog(func(log []byte, at site) []byte { return log[:at.Offset+13+at.Salt%(at.End-at.Offset-14)] }),
	"record removed":  toLog(func(log []byte, at site) []byte { return slices.Delete(log, at.Offset, at.End) }),
	"record repeated": toLog(func(log []byte, at site) []byte {
		return slices.Insert(log, at.End, format.AppendFrame(nil, at.payload)...)
	}),
	"short body":   withPayload(func(p []byte) []byte { p[31] = 5; clear(p[28:31]); return p[:34] }),
	"unknown type": withPayload(func(p []byte) []byte { p[31] = 99; clear(p[28:31]); return p }),
	"dirty padding": toLog(func(log []byte, _ site) []byte {
		return append(log, "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00junk"...)
	}),
	"bad magic":     toLog(func(log []byte, at site) []byte { log[at.Salt%4] ^= 1; return log }),
	"zeroed header": toLog(func(log []byte, _ site) []byte { clear(log[:16]); return log }),
	"emptied log":   toLog(func(log []byte, at site) []byte { return log[:at.Salt%16] }),
	"zeroed log":    toLog(func(log []byte, _ site) []byte { return make([]byte, len(log)) }),
	"lost log":      renamed(func(at site) string { return "lost-" + at.Log }),
	"renamed log":   renamed(func(at site) string { return at.Log + ".bak" }),
	"misnamed log":  renamed(func(at site) string { return datadir.Log.Name(at.Zxid + 1) }),
	"stray copy": func(t zktest.T, folder string, at site) {
		if log, err := os.ReadFile(filepath.Join(folder, at.Log)); err == nil {
			zktest.Write(t, filepath.Join(folder, at.Log+".fixed"), log)
		}
	},
	"new empty log": func(t zktest.T, folder string, at site) {
		path := filepath.Join(folder, datadir.Log.Name(newest(t, folder)+1))
		if _, err := os.Stat(path); err != nil {
			zktest.Write(t, path, make([]byte, at.Salt%2*4096))
		}
	},
	"cut snapshot": toSnapshot(func(path string, p []byte, _ int) error { return os.Truncate(path, int64(len(p)/2)) }),
	"changed snapshot": toSnapshot(func(path string, p []byte, _ int) error {
		p[len(p)/2] ^= 0x40
		return os.WriteFile(path, p, 0o600)
	}),
	"no snapshots": func(t zktest.T, folder string, _ site) {
		paths, _ := filepath.Glob(filepath.Join(folder, "snapshot.*"))
		for _, path := range paths {
			zktest.Must(t, os.Remove(path))
		}
	},
	"old epoch": func(t zktest.T, folder string, at site) {
		path := filepath.Join(folder, []string{datadir.CurrentEpoch, datadir.AcceptedEpoch}[at.Salt%2])
		if _, err := os.Stat(path); err == nil {
			zktest.Write(t, path, fmt.Append(nil, []string{"1", "", "x"}[at.Salt%3]))
		}
	},
}
