package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// maxStretch is the most of one damaged stretch that is searched for records.
const maxStretch = 128 << 20

// mends gathers the patches of one kind, so that each log gets one step.
type mends struct {
	logs    []*survey.Log
	patches map[*survey.Log][]edit.Patch
	zxids   map[*survey.Log]survey.Ranges
}

func (m *mends) add(log *survey.Log, patch edit.Patch, zxids ...survey.Range) {
	if m.patches == nil {
		m.patches, m.zxids = map[*survey.Log][]edit.Patch{}, map[*survey.Log]survey.Ranges{}
	}
	if m.patches[log] == nil {
		m.logs = append(m.logs, log)
	}
	m.patches[log], m.zxids[log] = append(m.patches[log], patch), append(m.zxids[log], zxids...)
}

// addFrame puts a whole frame where a remnant lies.
func (m *mends) addFrame(log *survey.Log, remnant format.Remnant, payload []byte) {
	frame, zxid := format.AppendFrame(nil, payload), txn.ZxidOf(payload)
	m.add(log, edit.Patch{Offset: remnant.Offset, Length: int64(len(frame)), With: edit.Literal(frame)}, survey.Range{From: zxid, To: zxid})
}

// draft makes the steps. The reason has one verb, for the zxids.
func (m *mends) draft(d *edit.Draft, reason string) {
	for _, log := range m.logs {
		d.Patch(log.Path, m.patches[log], reason, m.zxids[log].Merge())
	}
}

// remnants returns what is left of the frames in a fault, with offsets in its file.
func remnants(ctx context.Context, f *survey.Fault) ([]format.Remnant, error) {
	if f.Opaque || f.Err != nil || f.Kind == format.EmptyLog || f.Kind == format.UnsupportedFormat || f.Kind == format.DirtyPadding {
		return nil, nil
	}
	start, end := max(f.Offset, format.HeaderSize), f.End()
	if f.AtEnd {
		// The record may end in zeros, which the stretch leaves out.
		end = max(end+64, start+int64(f.Declared)+format.Overhead)
	}
	if end = min(end, f.Log.Size, start+maxStretch); end <= start {
		return nil, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	content, _, err := f.Log.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	stretch := make([]byte, end-start)
	if _, err := content.ReadAt(stretch, start); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	found := format.Salvage(stretch)
	for i := range found {
		found[i].Offset += start
	}
	return found, nil
}

// fitsSeam reports whether a payload decodes, and comes between a zxid and the seam's end.
func fitsSeam(payload []byte, after txn.Zxid, seam *survey.Seam) bool {
	var t txn.Txn
	return t.Decode(payload) == nil && t.Zxid > after && (seam.Next == nil || t.Zxid < seam.Next.First)
}

// rewrite drafts a whole frame for each remnant in a broken seam that accept takes.
func (r *repairer) rewrite(ctx context.Context, seams []*survey.Seam, reason string, accept func(format.Remnant) bool) error {
	var m mends
	for _, seam := range seams {
		after := seam.After
		for _, f := range seam.Faults {
			if !r.matters(f.Log) || f.Kind == format.TornTail && seam.UpTo == 0 {
				continue // never acknowledged, and so perhaps in no other history
			}
			found, err := remnants(ctx, f)
			if err != nil {
				return err
			}
			for _, remnant := range found {
				if fitsSeam(remnant.Payload, after, seam) && accept(remnant) {
					if after = remnant.Zxid(); !remnant.Whole {
						m.addFrame(f.Log, remnant, remnant.Payload)
					}
				}
			}
		}
	}
	m.draft(r.Draft, reason)
	return nil
}

// salvage rebuilds the bytes around records whose checksums still hold.
func (r *repairer) salvage(ctx context.Context) error {
	return r.rewrite(ctx, r.s.Seams, "the frame of %s, whose checksum proves the record", func(remnant format.Remnant) bool { return remnant.Proven })
}

// restoreHeaders leaves alone a file without any whole record: behind a good
// header, what is left of its records would pass for dirt in the padding.
func (r *repairer) restoreHeaders(context.Context) error {
	for _, log := range r.s.Logs {
		if log.Whole.Count > 0 && log.Segments[0].Fault != nil && log.Segments[0].Fault.Kind == format.BadHeader && r.matters(log) {
			r.Draft.Patch(log.Path, []edit.Patch{{Length: format.HeaderSize, With: r.header()}}, "a new header")
		}
	}
	return nil
}

func (r *repairer) header() edit.Content {
	header := format.Header{Version: format.Version}
	for _, log := range r.s.Logs {
		header.DBID = cmp.Or(log.Header.DBID, header.DBID)
	}
	return edit.Literal(header.Append(nil))
}

func (r *repairer) restamp(ctx context.Context) error {
	if !r.Restamp {
		return nil
	}
	return r.rewrite(ctx, r.s.Breaks(), "a new checksum for the damaged bytes of %s", func(remnant format.Remnant) bool {
		if t := new(txn.Txn); !remnant.Proven && len(r.restamped) < shownLosses && t.Decode(remnant.Payload) == nil {
			r.restamped = append(r.restamped, t.Clone())
		}
		return true
	})
}

// summary names the first op of a transaction, with its path and the start of its data.
func summary(t *txn.Txn) string {
	for op := range t.Each {
		if op.Path != nil {
			return fmt.Sprintf("%s %q with the data %.60q", op.Type, op.Path, op.Data)
		}
	}
	return t.Type.String()
}

// trimLeftovers removes the stretches that lie where no transaction is missing.
func (r *repairer) trimLeftovers(context.Context) error {
	if r.blocked() != nil {
		return nil
	}
	var m mends
	var ends []*survey.Fault
	for _, seam := range r.s.Seams {
		for _, f := range seam.Faults {
			switch {
			case f.Opaque || f.Err != nil || f.Kind == format.UnsupportedFormat || !r.matters(f.Log):
			case seam.UpTo != 0 && f.Lossy():
			case r.IfNeeded && f.Kind == format.DirtyPadding && f.Declared == 0:
			case f.Log.Whole.Count == 0:
				r.Draft.SetAside(f.Log.Path, "%s", f.Cause())
			case f.AtEnd:
				ends = append(ends, f)
			case f.Offset > 0:
				m.add(f.Log, edit.Patch{Offset: f.Offset, Length: f.Length}, survey.Range{From: seam.After, To: seam.After})
			}
		}
	}
	for _, f := range ends {
		r.Draft.Cut(f.Log.Path, f.Offset, "%s at offset %d: %s", text.Count(f.Length, "byte"), f.Offset, f.Cause())
	}
	m.draft(r.Draft, "without the bytes that are no record, after %s")
	return nil
}
