package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
)

// checkStartup gives the verdict, and the findings that need the tree.
func (c *checker) checkStartup(ctx context.Context) error {
	b := &boot{checker: c}
	if b.run(); !b.noTree {
		if err := b.replay(ctx); err != nil {
			return err
		}
	}
	if b.failed() {
		b.verdict.Lost = nil
	} else {
		b.verdict.Zxid = &b.reached
	}
	if !c.Partial {
		c.Startup = &b.verdict
	}
	return nil
}

func (b *boot) replay(ctx context.Context) (err error) {
	state := replay.Empty()
	if b.from != nil {
		if state, err = replay.Load(ctx, b.from); err != nil {
			return err
		} else if state == nil {
			// Its seals hold, but its nodes make no tree. Start over without it.
			b.add(BadSnapshot, Error, b.from.Path, "%v", b.from.Err)
			*b = boot{checker: b.checker}
			if b.run(); b.noTree {
				return nil
			}
			return b.replay(ctx)
		}
	}
	reach, _ := b.Survey.Reach(state.Zxid)
	if b.from == nil && !b.Survey.StartsAtFirst() && len(b.Survey.Logs) > 0 {
		return nil // nothing in that tree is true
	}
	var dropped []txn.Zxid
	if !b.Server.has(create2InMulti) {
		state.Observe = func(r *txn.Txn) {
			if !r.Failed() && slices.ContainsFunc(r.Ops, func(op txn.Op) bool { return op.Type == txn.Create2 }) {
				dropped = append(dropped, r.Zxid)
			}
		}
	}
	// Past a hole, the tree would only repeat what the findings say.
	if err := state.Play(ctx, b.parts, reach); err != nil {
		return err
	}
	if len(dropped) > 0 {
		b.loses(fmt.Sprintf("this version drops a create2 inside a multi and the ops after it, as in %s (%s)", dropped[0], text.Count(len(dropped), "transaction")))
	}
	if id := state.Tree.UndefinedACL(); id != 0 && b.Server.has(looksUpACLs) {
		b.fail(b.from.Name(), "Failed to fetch acls for %d", id)
	}
	b.checkDigests(state)
	if state.Zxid == b.reached && (b.from == nil || state.Zxid >= b.from.Reach(b.from.Zxid)) {
		b.State = state
		b.checkNodes(state.Tree)
	}
	return nil
}

func (b *boot) loses(detail string) {
	if !b.failed() {
		b.verdict.Outcome, b.verdict.Detail = LosesData, detail
	}
}

func (b *boot) checkDigests(state *replay.State) {
	mismatch := state.Mismatch()
	if b.Mismatch = mismatch; mismatch == nil {
		return
	}
	finding := b.add(DigestMismatch, Error, mismatch.Path, "the tree at %s is not the one that the server had then: a transaction was changed or lost, or the snapshot is from another history", mismatch.Zxid)
	if finding.Offset = new(mismatch.Offset); state.Differs == nil {
		finding.Message += "; later digests match again"
		return
	}
	if mismatch.LastGood != 0 && mismatch.Zxid.Epoch() > mismatch.LastGood.Epoch() {
		b.loses(fmt.Sprintf("the digests show that transactions are missing between %s and %s", mismatch.LastGood, mismatch.Zxid))
	} else if b.verdict.Outcome == Starts {
		b.verdict.Detail = fmt.Sprintf("from %s on its data is not what was written, and it only logs \"Digests are not matching\"", state.Differs.Zxid)
	}
}

func (b *boot) checkNodes(t *tree.Tree) {
	var withoutACL, expiring int
	var example []byte
	for n := range t.Unusual {
		if n.ACL() == nil {
			withoutACL, example = withoutACL+1, n.Path()
		}
		if n.Kind() == tree.TTL {
			expiring++
		}
	}
	if withoutACL > 0 {
		b.add(MissingACL, Error, b.from.Path, "%s, such as %s, ended up without an ACL; a server fails every request on them", text.Count(withoutACL, "node"), example)
	}
	if expiring > 0 && !b.Server.enabled(keyExtended, true) {
		b.loses(fmt.Sprintf("with %s off it deletes %s", keyExtended, text.Count(expiring, "TTL node")))
	}
	var orphans []string
	for _, session := range t.Sessions() {
		if session.Orphaned {
			orphans = append(orphans, session.Ephemerals...)
		}
	}
	if len(orphans) > 0 {
		b.add(OrphanEphemeral, Warning, "", "no open session owns %s, such as %s; a standalone server or a new leader deletes such nodes when it starts",
			text.Count(len(orphans), "ephemeral node"), orphans[0]).Fix = "zklog sessions " + b.dir.Args()
	}
}
