package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zklog/zklog/internal/compare"
	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// meetPeer surveys the peer, and refuses unless both have the same history.
func (r *repairer) meetPeer(ctx context.Context) error {
	if r.peer != nil {
		return nil
	}
	if slices.ContainsFunc(r.Peer.Files(), func(f datadir.File) bool { return f.Stream != nil }) {
		return fmt.Errorf("--from %s is compressed or a pipe; unpack it into a file first", r.Peer.Args())
	}
	peer, err := survey.Read(ctx, r.Peer, survey.NoLimit)
	if err != nil {
		return err
	}
	divergence, shared, err := compare.Histories(ctx, []*survey.Survey{r.s, peer})
	switch {
	case err != nil:
		return err
	case divergence != nil && len(divergence.Versions) > 1 && divergence.Versions[0].Txn == nil && r.lacksBefore(divergence.Zxid):
		// That is the very hole: this directory went on to a later epoch without it.
	case divergence != nil:
		return fault.Refuse("%s has another history: the two disagree at %s. Choose another peer; `zklog diff %s %[1]s` says more", r.Peer.Args(), divergence.Zxid, r.dir.Args())
	}
	if shared == 0 && !r.digestsTie(ctx, peer) {
		return fault.Refuse("%s has no transaction in common with this directory, so nothing shows that they have the same history; choose a peer or a backup that overlaps it", r.Peer.Args())
	}
	r.peer = peer
	return nil
}

// lacksBefore reports whether there is a sign that a zxid which this directory
// skips at the end of an epoch was lost rather than never committed.
func (r *repairer) lacksBefore(zxid txn.Zxid) bool {
	return r.suspect > zxid || slices.ContainsFunc(r.s.Seams, func(seam *survey.Seam) bool { return len(seam.Faults) > 0 && seam.After+1 == zxid })
}

// digestsTie reports whether the peer's history leads to a snapshot of this
// directory, or on from it, as its digests prove.
func (r *repairer) digestsTie(ctx context.Context, peer *survey.Survey) bool {
	newest := r.s.NewestSound()
	if newest == nil {
		return false
	}
	state, err := replay.Load(ctx, newest)
	if state == nil || err != nil {
		return false
	}
	reach, _ := peer.Reach(state.Zxid)
	// Any history leads on from the empty tree, so there is nothing to contradict.
	return reach > state.Zxid && state.Play(ctx, peer.Parts(state.Zxid, reach), reach) == nil && state.Mismatch() == nil &&
		(state.Confirmed || newest.Zxid == 0 && r.s.Records() == 0)
}

// dropSuspect removes the record at which digests stop matching, unless that is
// the first of an epoch, where more likely the end of the epoch before is missing.
func (r *repairer) dropSuspect(ctx context.Context, mismatch *replay.Mismatch) error {
	for run := range r.s.Runs {
		if run.First <= r.suspect && r.suspect <= run.Last && mismatch.LastGood.Epoch() == r.suspect.Epoch() {
			return framesIn(ctx, []txnlog.Part{run.Part()}, survey.Range{From: r.suspect, To: r.suspect}, func(log *datadir.File, f format.Frame) {
				r.Draft.Patch(log.Path, []edit.Patch{blank(f.Offset, f.End())}, "without %s, whose digest is wrong", r.suspect)
			})
		}
	}
	return r.takeFromPeer(ctx)
}

// blank turns a sound but wrong record into a hole, for the peer to fill.
func blank(offset, end int64) edit.Patch {
	return edit.Patch{Offset: offset, Length: end - offset, With: edit.Content{{Length: end - offset}}}
}

// dropOpaque blanks the records that no server can apply.
func (r *repairer) dropOpaque(context.Context) error {
	var m mends
	for _, seam := range r.s.Breaks() {
		for _, f := range seam.Faults {
			if f.Opaque && r.Peer != nil && r.matters(f.Log) {
				m.add(f.Log, blank(f.Offset, f.End()), survey.Range{From: seam.Next.First, To: seam.Next.First})
			}
		}
	}
	m.draft(r.Draft, "without %s, which no server can apply")
	return nil
}

// dropJunk removes damage between two epochs, where no zxid shows whether it
// held a transaction, if the peer shows that it did not.
func (r *repairer) dropJunk(ctx context.Context) error {
	var m mends
	for _, seam := range r.s.Breaks() {
		if r.Peer == nil || seam.Previous == nil || seam.Next == nil || seam.Disorder || !seam.Next.First.Follows(seam.After) {
			continue
		} else if err := r.meetPeer(ctx); err != nil {
			return err
		}
		if reach, _ := r.peer.Reach(seam.After); reach < seam.Next.First || r.peer.Before(seam.Next.First) != seam.After {
			continue
		}
		for _, f := range seam.Faults {
			if f.Lossy() && f.Offset > 0 && f.Folded == 0 && r.matters(f.Log) {
				m.add(f.Log, edit.Patch{Offset: f.Offset, Length: f.Length}, survey.Range{From: seam.After, To: seam.After})
			}
		}
	}
	m.draft(r.Draft, "without the bytes after %s, where the peer has no transaction")
	return nil
}

// wantedAt returns the zxids to ask the peer for at a seam.
func (r *repairer) wantedAt(seam *survey.Seam) (want survey.Range, ok bool) {
	want = survey.Range{From: seam.After + 1, To: txnlog.End - 1}
	damaged := slices.ContainsFunc(seam.Faults, func(f *survey.Fault) bool { return f.Kind != format.DirtyPadding && r.matters(f.Log) })
	if seam.Next != nil {
		want.To = seam.Next.First - 1
	}
	if newest := r.s.NewestSound(); seam.Previous == nil && newest != nil {
		// Logs need to reach back only as far as the snapshots do.
		if want.From = newest.Zxid + 1; damaged {
			want.From = min(want.From, r.s.Logs[0].Zxid)
		}
	}
	switch {
	case seam.Disorder || seam.Opaque || want.From > want.To:
		return want, false
	case seam.Next == nil:
		damaged = damaged || slices.ContainsFunc(r.dir.Strays, func(f datadir.File) bool { return f.Zxid > r.s.Last })
		return want, damaged || seam.UpTo != 0 || r.s.Last < max(r.highest, r.suspect) || len(r.s.Logs) == 0
	}
	return want, damaged || seam.UpTo != 0 && (!r.IfNeeded || !r.s.Covered(seam)) || seam.Next.First == r.suspect
}

// takeFromPeer fills the holes for which the peer's logs run unbroken, and takes
// its snapshot where that is not enough.
func (r *repairer) takeFromPeer(ctx context.Context) error {
	if r.Peer == nil {
		return nil
	}
	var m mends
	for _, seam := range r.s.Seams {
		want, ok := r.wantedAt(seam)
		if !ok {
			continue
		}
		if err := r.meetPeer(ctx); err != nil {
			return err
		}
		after := want.From - 1
		reach, _ := r.peer.Reach(after)
		if after == 0 && !r.peer.StartsAtFirst() || seam.Next != nil && reach < want.To && !seam.Next.First.Follows(reach) {
			continue
		}
		want.To = min(want.To, reach)
		if err := r.fill(ctx, &m, seam, want); err != nil {
			return err
		}
	}
	m.draft(r.Draft, "with %s from the peer")
	if err := r.refresh(ctx); err != nil || r.canStart() || r.Partial {
		return err
	}
	return r.takeSnapshot(ctx)
}

// excerpt describes the peer's frames with some zxids.
func (r *repairer) excerpt(ctx context.Context, want survey.Range) (content edit.Content, got survey.Range, err error) {
	if want.From > want.To {
		return nil, got, nil
	}
	parts := r.peer.Parts(want.From-1, want.To)
	// Holes come in order, so each search goes on from the one before.
	if at := r.taken; len(parts) > 0 && at.zxid < want.From && at.path == parts[0].Path && at.offset > parts[0].Start && at.offset < parts[0].Stop {
		parts[0].Start = at.offset
	}
	err = framesIn(ctx, parts, want, func(log *datadir.File, f format.Frame) {
		r.taken.path, r.taken.offset, r.taken.zxid = log.Path, f.End(), f.Zxid()
		if last := len(content) - 1; last >= 0 && content[last].Path == log.Path && content[last].Offset+content[last].Length == f.Offset {
			content[last].Length += f.End() - f.Offset
		} else {
			content = append(content, edit.Piece{Path: log.Path, Offset: f.Offset, Length: f.End() - f.Offset})
		}
		got = survey.Range{From: cmp.Or(got.From, f.Zxid()), To: f.Zxid()}
	})
	return content, got, err
}

// fill puts the peer's frames where a seam's belong: in place of the damage, or
// in a new log.
func (r *repairer) fill(ctx context.Context, m *mends, seam *survey.Seam, want survey.Range) error {
	previous, next := seam.Previous, seam.Next
	inOneLog := previous != nil && next != nil && previous.Log == next.Log
	if next != nil && !inOneLog && next.Offset > format.HeaderSize {
		head, got, err := r.excerpt(ctx, survey.Range{From: max(want.From, next.Log.Zxid), To: want.To})
		if err != nil {
			return err
		} else if head != nil {
			m.add(next.Log, edit.Patch{Length: next.Offset, With: append(r.header(), head...)}, got)
			want.To = got.From - 1
		}
	}
	content, got, err := r.excerpt(ctx, want)
	if content == nil || err != nil {
		return err
	}
	var home string
	switch {
	case inOneLog:
		m.add(next.Log, edit.Patch{Offset: previous.End, Length: next.Offset - previous.End, With: content}, got)
	case previous != nil && len(seam.Faults) > 0 && seam.Faults[0].Log == previous.Log:
		length := max(content.Size(), seam.Faults[0].Length)
		content, _ = content.Split(length)
		m.add(previous.Log, edit.Patch{Offset: previous.End, Length: length, With: content}, got)
	default:
		home = r.dir.Home(datadir.Log, datadir.Log.Name(got.From))
		r.Draft.Put(home, append(r.header(), content...), "%s from the peer", got)
	}
	for _, log := range r.s.Logs {
		if log.Whole.Count == 0 && log.Zxid >= got.From && log.Zxid <= got.To && log.Path != home {
			r.Draft.SetAside(log.Path, "it holds no whole record, and the peer gave them")
		}
	}
	return nil
}

// takeSnapshot copies the peer's newest snapshot from which these logs lead to their end.
func (r *repairer) takeSnapshot(ctx context.Context) error {
	if err := r.meetPeer(ctx); err != nil || !r.holdsSnapshots() {
		return err
	}
	for _, snapshot := range slices.Backward(r.peer.Snapshots) {
		reach, stop := r.s.Reach(snapshot.Zxid)
		if snapshot.Sound() && snapshot.Named && stop == nil && reach >= snapshot.Reach(snapshot.Zxid) && snapshot.Zxid <= r.s.Last {
			r.Draft.Put(r.dir.Home(datadir.Snapshot, snapshot.Name()), edit.Content{{Path: snapshot.Path, Length: snapshot.Size}}, "from the peer, as the logs lead on from it")
			break
		}
	}
	return nil
}
