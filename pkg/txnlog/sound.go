package txnlog

import (
	"context"
	"slices"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/snapshot"
	"github.com/zklog/zklog/pkg/txn"
)

// SoundTail is Last for a directory that is about to be written to: it refuses
// unless the newest log is sound and only zeros follow its last frame.
func SoundTail(ctx context.Context, dir *datadir.Dir) (Tail, error) {
	if odd := slices.Concat(dir.Strays, dir.Misplaced); len(odd) > 0 {
		return Tail{}, fault.Refuse("%s is a stray or misplaced file; run `zklog repair %s` first", odd[0].Path, dir.Args())
	}
	tail, err := Last(ctx, dir.Logs)
	if err != nil {
		return tail, err
	} else if tail.Damage != nil && (tail.DamageIn == tail.Log || tail.Damage.Kind != format.TornTail) {
		return tail, fault.Refuse("%s: %w; run `zklog repair %s` first", tail.DamageIn.Path, tail.Damage, dir.Args())
	} else if log := Misnamed(dir, tail.Zxid.Epoch()); log != nil {
		return tail, fault.Refuse("%s is not named for its first zxid; run `zklog repair %s` first", log.Path, dir.Args())
	}
	return tail, nil
}

// Misnamed returns a log that starts with another zxid than it is named for, or
// nil. With one, names do not tell which log is the newest. A log from beyond
// the given epoch and the epoch files is from another history, and does not count.
func Misnamed(dir *datadir.Dir, epoch uint32) *datadir.File {
	if dir.Loose() || dir.OneFile() {
		return nil
	}
	for _, file := range dir.Epochs {
		epoch = max(epoch, uint32(file.Value))
	}
	for i := range dir.Logs {
		if first := otherFirstZxid(&dir.Logs[i]); first != 0 && first.Epoch() <= epoch {
			return &dir.Logs[i]
		}
	}
	return nil
}

// otherFirstZxid returns the zxid of a log's first frame if that is whole and
// differs from the name, or 0. It reads the whole frame only in that case.
func otherFirstZxid(log *datadir.File) txn.Zxid {
	content, size, err := log.Open()
	if err != nil {
		return 0 // whoever needs the log reports that
	}
	defer content.Close()
	var header [txn.HeaderSize]byte
	if _, err := content.ReadAt(header[:], format.HeaderSize+format.Overhead-1); err != nil || txn.ZxidOf(header[:]) == log.Zxid || txn.ZxidOf(header[:]) == 0 {
		return 0
	}
	frame, err := format.NewReaderAt(content, size).Next()
	if err != nil {
		return 0
	}
	return frame.Zxid()
}

// checkSeals refuses a snapshot whose name cannot be relied on.
func checkSeals(dir *datadir.Dir, file datadir.File) error {
	source, err := file.Reader()
	if err != nil {
		return err
	}
	defer source.Close()
	if err := snapshot.NewReader(source).Skip(); err != nil {
		return fault.Refuse("%s is later than the logs, but %w; run `zklog repair %s` first", file.Path, err, dir.Args())
	}
	return nil
}
