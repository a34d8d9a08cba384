package compare

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/tree"
	"github.com/zklog/zklog/pkg/txn"
)

// Result is how members compare. They are numbered in the order given.
type Result struct {
	Members []Member
	// Shared counts the transactions that agree before Divergence.
	Shared     int64
	Divergence *Divergence
	// At is the newest zxid whose state all can give, if Common is set.
	At     txn.Zxid
	Common bool
	// Reference is the member that the others' Changes start from: one of the
	// largest group that agrees.
	Reference int
}

// Member is one directory's part in a Result.
type Member struct {
	*survey.Survey
	// Newest is the latest transaction that it has.
	Newest txn.Zxid
	// Odd is set if a majority of the others disagrees with it.
	Odd     bool
	Changes []tree.Change
}

// Unsound reports whether damage or a hole that no snapshot covers kept some of
// the member's transactions out of the comparison.
func (m *Member) Unsound() bool {
	return slices.ContainsFunc(m.Breaks(), func(seam *survey.Seam) bool {
		return len(seam.Faults) > 0 || seam.Previous != nil && !m.Covered(seam)
	})
}

// Differ reports whether any two members disagree.
func (r *Result) Differ() bool {
	return r.Divergence != nil || slices.ContainsFunc(r.Members, func(m Member) bool { return len(m.Changes) > 0 })
}

// Members compares the transactions of some directories, and their nodes at the
// newest zxid that they have in common.
func Members(ctx context.Context, dirs []*datadir.Dir) (*Result, error) {
	r, surveys := &Result{}, make([]*survey.Survey, len(dirs))
	for i, dir := range dirs {
		s, err := survey.Read(ctx, dir, survey.NoLimit)
		if err != nil {
			return nil, err
		}
		surveys[i], r.Members = s, append(r.Members, Member{Survey: s, Newest: s.Newest()})
	}
	r.At, r.Common = newestCommon(surveys)
	trees := make([]*tree.Tree, len(dirs))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		r.Divergence, r.Shared, err = Histories(ctx, surveys)
		return err
	})
	for i, s := range surveys {
		if r.Common {
			group.Go(func() (err error) {
				trees[i], err = stateAt(ctx, s.Dir, r.At)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if !r.Common && r.Shared == 0 && r.Divergence == nil {
		return nil, fmt.Errorf("these directories have no transaction and no state in common, so they cannot be compared; `zklog info` shows what each covers")
	}
	if r.Common {
		r.compareTrees(trees)
	}
	if d := r.Divergence; d != nil {
		r.markOdd(len(d.Versions), func(i int) int { return d.Versions[i].Member }, func(i, j int) bool { return equivalent(d.Versions[i].Txn, d.Versions[j].Txn) })
	}
	return r, nil
}

func stateAt(ctx context.Context, dir *datadir.Dir, zxid txn.Zxid) (*tree.Tree, error) {
	// A member that has diverged is just the one whose digests may not match.
	state, err := replay.At(ctx, dir, replay.Point{Zxid: zxid, IgnoreDigests: true})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir.Args(), err)
	}
	state.Tree.Remove(tree.ConfigPath)
	state.Tree.RecountQuotas()
	return state.Tree, nil
}

func newestCommon(members []*survey.Survey) (txn.Zxid, bool) {
	var candidates []txn.Zxid
	restorable := make([]survey.Ranges, len(members))
	for i, member := range members {
		restorable[i] = member.Restorable()
		for run := range member.Runs {
			candidates = append(candidates, run.Last)
		}
		for _, snapshot := range member.Snapshots {
			candidates = append(candidates, snapshot.Zxid)
		}
	}
	slices.SortFunc(candidates, func(a, b txn.Zxid) int { return cmp.Compare(b, a) })
	for _, zxid := range slices.Compact(candidates) {
		all := true
		for i, member := range members {
			all = all && restorable[i].Contains(zxid) && (member.Has(zxid) || member.SnapshotAt(zxid) != nil)
		}
		if all {
			return zxid, true
		}
	}
	return 0, false
}

func (r *Result) compareTrees(trees []*tree.Tree) {
	known := map[[2]int][]tree.Change{}
	changes := func(from, to int) []tree.Change {
		found, ok := known[[2]int{from, to}]
		if !ok && from != to {
			found = tree.Diff(trees[from], trees[to])
			known[[2]int{from, to}] = found
		}
		return found
	}
	r.Reference = r.markOdd(len(trees), func(i int) int { return i }, func(i, j int) bool { return len(changes(i, j)) == 0 })
	for i := range trees {
		r.Members[i].Changes = changes(r.Reference, i)
	}
}

// markOdd sorts n items into groups that agree, and returns the first of the
// largest. If that is a majority, the members of all other items are odd.
func (r *Result) markOdd(n int, member func(int) int, agree func(i, j int) bool) (leader int) {
	groupOf, sizes := make([]int, n), make([]int, n)
	for i := range n {
		for groupOf[i] < i && (sizes[groupOf[i]] == 0 || !agree(groupOf[i], i)) {
			groupOf[i]++
		}
		if sizes[groupOf[i]]++; sizes[groupOf[i]] > sizes[leader] {
			leader = groupOf[i]
		}
	}
	for i := range n {
		if 2*sizes[leader] > n && groupOf[i] != leader {
			r.Members[member(i)].Odd = true
		}
	}
	return leader
}
