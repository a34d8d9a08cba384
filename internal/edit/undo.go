package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/pkg/datadir"
)

// errNothingToUndo means that a directory has no journal.
var errNothingToUndo = errors.New("there is nothing to undo")

// Undo is a directory's last edit, and the files as they were before it.
type Undo struct {
	Entry
	Steps []Step
	// Gone lists the old files that are no longer to be had.
	Gone []string

	shelf   shelf
	journal *journal
	old     []Content // by journal.Before; nil where gone
	// changed is a file that is not as the edit left it, or empty.
	changed string
}

// Last reads the last edit of a directory, finished or not, and checks the
// files against it.
func Last(ctx context.Context, dir *datadir.Dir) (*Undo, error) {
	all, err := shelves(dir)
	if err != nil {
		return nil, err
	} else if len(all) == 0 {
		return nil, fmt.Errorf("%w: %s has no %s from a truncate or a repair", errNothingToUndo, dir.LogDir, datadir.UndoDir)
	}
	u := &Undo{shelf: all[len(all)-1], Steps: []Step{}}
	if u.journal, err = u.shelf.read(); err != nil {
		return nil, err
	}
	if u.Entry = u.shelf.entry(u.journal); u.journal == nil {
		u.Command = "the interrupted command"
		u.Steps = append(u.Steps, Step{Action: Delete, Path: u.shelf.in(dir.LogDir), Reason: "the leftovers of a command that stopped before it changed anything"})
		return u, nil
	}
	if err := u.shelf.fits(u.journal); err != nil {
		return nil, err
	}
	for _, c := range slices.Backward(u.journal.Changes) {
		step := Step{Action: PutBack, Path: u.shelf.live(c.place), Reason: "as it was before"}
		if c.Method == created {
			step.Action, step.Reason = Delete, "it was not there before"
		}
		u.Steps = append(u.Steps, step)
	}
	return u, u.check(ctx)
}

// check takes the edit back in memory, and compares the outcome with the journal.
func (u *Undo) check(ctx context.Context) error {
	j, changes, known := u.journal, map[place]change{}, map[place]bool{}
	for _, c := range j.Changes {
		changes[c.place], known[c.place] = c, true
	}
	u.old = make([]Content, len(j.Before))
	intact := make([]bool, len(j.Before))
	err := inParallel(len(j.Before), func(i int) (err error) {
		u.old[i], intact[i], err = u.shelf.reconstruct(ctx, j.Before[i], changes[j.Before[i].place])
		return err
	})
	for i, file := range j.Before {
		if known[file.place] = true; u.old[i] == nil {
			u.Gone = append(u.Gone, file.Name)
		}
		if !intact[i] {
			u.changed = u.shelf.live(file.place)
		}
	}
	for _, path := range u.shelf.dir.Paths() {
		p := u.shelf.placeOf(path)
		same := known[p]
		if changes[p].Method == created && err == nil {
			_, same, err = matching(ctx, path, changes[p].After)
		}
		if !same {
			u.changed = path
		}
	}
	return err
}

// matching returns the content of a file, if it is there, and whether it is the one wanted.
func matching(ctx context.Context, path string, want fingerprint) (Content, bool, error) {
	content, err := onDisk(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil || content.Size() != want.Size {
		return content, false, err
	}
	got, err := content.fingerprint(ctx)
	return content, got == want, err
}

// reconstruct returns a file's old content if it is to be had, and whether
// putting that back would overwrite nothing but the edit's own work.
func (s shelf) reconstruct(ctx context.Context, file original, c change) (old Content, intact bool, err error) {
	live := s.live(file.place)
	current, same, err := matching(ctx, live, file.fingerprint)
	if same || err != nil {
		return current, same, err
	}
	switch c.Method {
	case removed, replaced:
		if old, same, err = matching(ctx, s.original(file.place), file.fingerprint); !same || c.Method == removed {
			intact = current == nil
			break
		}
		_, intact, err = matching(ctx, live, c.After)
	case patched:
		saved, _ := onDisk(s.kept(cutPrefix, file.place))
		if current == nil || saved == nil {
			break
		}
		old, _ = current.patched(c.reversal(saved)).Split(file.Size)
		got, failure := old.fingerprint(ctx)
		same, err = got == file.fingerprint, failure
		if intact = current.Size() <= max(file.Size, c.After.Size); intact && err == nil && exists(s.finishedMark()) {
			_, intact, err = matching(ctx, live, c.After)
		}
	case created:
	}
	if !same {
		return nil, false, err
	}
	return old, intact, err
}

// reversal returns the patches that put the saved stretches back.
func (c change) reversal(saved Content) (patches []Patch) {
	for _, stretch := range c.Saved {
		patch := Patch{Offset: stretch.Offset, Length: stretch.Length}
		patch.With, saved = saved.Split(stretch.Length)
		patches = append(patches, patch)
	}
	return patches
}

// Dir returns the directory as it was before the edit.
func (u *Undo) Dir() (*datadir.Dir, error) {
	if u.journal == nil {
		return u.shelf.dir, nil
	}
	paths := map[string]datadir.Opener{}
	for i, file := range u.journal.Before {
		if u.old[i] != nil {
			paths[u.shelf.live(file.place)] = u.old[i].Open
		}
	}
	return u.shelf.dir.Imagine(paths)
}

// Check refuses if a file has changed since the edit.
func (u *Undo) Check() error {
	if u.changed == "" {
		return files.Writable(u.shelf.dir.LogDir)
	}
	return fault.Refuse("%s was added, changed or deleted since `%s`, as after a server start or a purge, so undoing would splice two histories; "+
		"rebuild the old files elsewhere with `zklog undo %s --out DIR`", u.changed, u.Command, u.shelf.dir.Args())
}

// Apply takes the edit back. If it is interrupted, running it again finishes it.
func (u *Undo) Apply(ctx context.Context) error {
	if err := u.Check(); err != nil {
		return err
	} else if u.journal == nil {
		return u.shelf.clear()
	}
	if err := u.shelf.revert(ctx, u.journal); err != nil {
		return fmt.Errorf("the undo is unfinished; run it again: %w", err)
	}
	return nil
}

// revert goes through the changes backwards. Each step can be repeated.
func (s shelf) revert(ctx context.Context, j *journal) error {
	if err := os.RemoveAll(s.finishedMark()); err != nil {
		return err
	}
	sizes := map[place]int64{}
	for _, file := range j.Before {
		sizes[file.place] = file.Size
	}
	for _, c := range slices.Backward(j.Changes) {
		live, kept := s.live(c.place), s.kept("", c.place)
		saved, _ := onDisk(s.kept(cutPrefix, c.place))
		err := ctx.Err()
		switch {
		case err != nil:
		case c.Method == created:
			err = cmp.Or(os.RemoveAll(live), syncFolders(s.dir))
		case c.Method == patched && saved != nil && !files.IsPlain(live):
			// It has been linked into a backup since, which must stay as it is.
			var current Content
			if current, err = onDisk(live); err == nil {
				old, _ := current.patched(c.reversal(saved)).Split(sizes[c.place])
				err = publish(ctx, live, live, old)
			}
		case c.Method == patched && saved != nil:
			err = overwrite(ctx, live, c.reversal(saved), sizes[c.place])
		case c.Method != patched && exists(kept):
			err = rename(kept, live)
		}
		if err != nil {
			return err
		}
	}
	return cmp.Or(s.clear(), syncFolders(s.dir))
}

// Rebuild writes the old files that are still to be had into a new directory.
func (u *Undo) Rebuild(ctx context.Context, out *NewDir) error {
	if u.journal == nil {
		return fmt.Errorf("%w: the last edit stopped before it changed anything", errNothingToUndo)
	}
	taken := map[string]bool{}
	for i, file := range u.journal.Before {
		if content := u.old[i]; content != nil {
			// Both halves of a split layout can have had a file of one name.
			if taken[file.Name] {
				file.Name = "misplaced-" + file.Name
			}
			taken[file.Name] = true
			out.Add(file.Name, func(file *os.File) error { return content.writeTo(ctx, file) }, "as it was before `%s`", u.Command)
		}
	}
	return nil
}
