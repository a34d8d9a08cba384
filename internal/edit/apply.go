package edit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/pkg/datadir"
)

// changed returns the paths that differ from the disk, in the order to change them.
func (d *Draft) changed() []string {
	paths := slices.SortedFunc(maps.Keys(d.rank), func(a, b string) int { return d.rank[a] - d.rank[b] })
	return slices.DeleteFunc(paths, func(path string) bool { return d.original[path] == nil && !d.Has(path) })
}

// Check returns the error that applying would meet first: a file has changed
// since the Draft began, or may not be written.
func (d *Draft) Check() error {
	now, err := d.dir.Relist()
	if err != nil {
		return err
	}
	for _, path := range slices.Concat(now.Paths(), d.dir.Paths()) {
		info, err := os.Stat(path)
		if then := d.original[path]; err != nil || then == nil || then.Size() != info.Size() || !then.ModTime().Equal(info.ModTime()) {
			return fault.Refuse("%s changed while zklog was planning; stop whatever writes there, and try again", path)
		}
	}
	for _, path := range d.changed() {
		if err := files.Writable(filepath.Dir(path)); err != nil {
			return err
		}
	}
	return nil
}

// ApplyForGood deletes and cuts files without a journal, and so needs no space.
func (d *Draft) ApplyForGood(ctx context.Context) error {
	if err := d.Check(); err != nil {
		return err
	}
	for _, path := range d.changed() {
		err := ctx.Err()
		switch content := d.current[path]; {
		case err != nil:
		case !d.Has(path):
			err = os.Remove(path)
		default:
			err = overwrite(ctx, path, nil, content.Size())
		}
		if err != nil {
			return err
		}
	}
	return syncFolders(d.dir)
}

func syncFolders(dir *datadir.Dir) (err error) {
	for _, folder := range dir.Folders() {
		if exists(folder) {
			err = errors.Join(err, files.SyncDir(folder))
		}
	}
	return err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Apply makes the changes, with a journal that names the command. On a failure,
// or when ctx is done, it takes back what it has changed.
func (d *Draft) Apply(ctx context.Context, command string, now time.Time) error {
	earlier, err := shelves(d.dir)
	if err = cmp.Or(err, d.Check()); err != nil || len(d.changed()) == 0 {
		return err
	}
	e := &editor{Draft: d, shelf: shelf{d.dir, 1}, patches: map[place][]Patch{}}
	if len(earlier) > 0 {
		e.shelf.id = earlier[len(earlier)-1].id + 1
	}
	e.journal = journal{Version: journalVersion, Command: command, Time: now.UTC().Truncate(time.Millisecond)}
	if err := e.stage(ctx); err != nil {
		if err = errors.Join(err, e.shelf.clear()); files.IsFull(err) {
			return fault.Refuse("there is no room for the undo journal (%v), and nothing was changed; free some space, as with `zklog purge %s`", err, d.dir.Args())
		}
		return fmt.Errorf("nothing was changed: %w", err)
	}
	if err := e.commit(ctx); err != nil {
		if failure := e.shelf.revert(context.WithoutCancel(ctx), &e.journal); failure != nil {
			return fmt.Errorf("%w; taking the changes back failed too (%w); run `zklog undo %s`", err, failure, d.dir.Args())
		}
		return fmt.Errorf("all changes were taken back: %w", err)
	}
	return nil
}

// editor applies one Draft.
type editor struct {
	*Draft
	shelf   shelf
	journal journal
	patches map[place][]Patch
}

// stage writes all that takes space, and last the journal. No live file changes.
func (e *editor) stage(ctx context.Context) error {
	for _, folder := range e.dir.Folders() {
		if _, err := files.MkdirAll(e.shelf.in(folder)); err != nil {
			return err
		}
		absolute, _ := filepath.Abs(folder)
		e.journal.Folders = append(e.journal.Folders, absolute)
	}
	paths := e.dir.Paths()
	e.journal.Before = make([]original, len(paths))
	err := inParallel(len(paths), func(i int) (err error) {
		e.journal.Before[i].place = e.shelf.placeOf(paths[i])
		e.journal.Before[i].fingerprint, err = e.before(paths[i]).fingerprint(ctx)
		return err
	})
	for _, path := range e.changed() {
		if err == nil {
			err = e.stageFile(ctx, path)
		}
	}
	encoded, encodeErr := json.MarshalIndent(e.journal, "", " ")
	err = cmp.Or(err, encodeErr)
	for _, folder := range e.dir.Folders() {
		// Each half gets the journal, so that naming either one finds it.
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = files.Publish(filepath.Join(e.shelf.in(folder), journalName), folder, files.Bytes(encoded))
		}
	}
	return cmp.Or(err, e.Check())
}

func inParallel(n int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 4))
	for i := range n {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}

func (e *editor) before(path string) Content {
	return Content{{Path: path, Length: e.original[path].Size()}}
}

func (e *editor) stageFile(ctx context.Context, path string) (err error) {
	c, content := change{place: e.shelf.placeOf(path), Method: removed}, e.current[path]
	defer func() { e.journal.Changes = append(e.journal.Changes, c) }()
	if !e.Has(path) {
		return nil
	}
	if c.After, err = content.fingerprint(ctx); err != nil {
		return err
	}
	if patches, ok := e.inPlace(path); ok {
		c.Method, e.patches[c.place] = patched, patches
		var saved Content
		for _, patch := range append(patches, Patch{Offset: content.Size(), Length: e.original[path].Size()}) {
			if length := min(patch.Length, e.original[path].Size()-patch.Offset); length > 0 {
				c.Saved, saved = append(c.Saved, extent{patch.Offset, length}), append(saved, Piece{Path: path, Offset: patch.Offset, Length: length})
			}
		}
		return publish(ctx, e.shelf.kept(cutPrefix, c.place), path, saved)
	}
	model, staged := path, e.shelf.kept(stagedPrefix, c.place)
	if c.Method = replaced; e.original[path] == nil {
		c.Method, model = created, e.dir.Model(path)
	}
	// A file that only moves needs no copy.
	if len(content) == 1 && e.original[content[0].Path] != nil && !e.Has(content[0].Path) && content[0].Length == e.original[content[0].Path].Size() {
		if model = content[0].Path; files.IsPlain(model) && os.Link(model, staged) == nil {
			return nil
		}
	}
	return publish(ctx, staged, model, content)
}

func publish(ctx context.Context, path, model string, content Content) error {
	return files.Publish(path, model, func(file *os.File) error { return content.writeTo(ctx, file) })
}

// inPlace returns the patches that turn a file into its new content, if all
// that it keeps stays where it is.
func (e *editor) inPlace(path string) (patches []Patch, ok bool) {
	var at, kept int64
	for _, piece := range e.current[path] {
		switch {
		case piece.Path == path && piece.Offset == at:
			kept += piece.Length
		case piece.Path != "":
			return nil, false
		default:
			patches = append(patches, Patch{Offset: at, Length: piece.Length, With: Content{piece}})
		}
		at += piece.Length
	}
	return patches, kept > 0 && files.IsPlain(path) && files.Writable(path) == nil
}

func (e *editor) commit(ctx context.Context) error {
	for _, c := range e.journal.Changes {
		live, kept := e.shelf.live(c.place), e.shelf.kept("", c.place)
		err := ctx.Err()
		switch {
		case err != nil:
		case c.Method == patched:
			err = overwrite(ctx, live, e.patches[c.place], c.After.Size)
		case c.Method == removed:
			err = rename(live, kept)
		case c.Method == replaced && os.Link(live, kept) != nil:
			err = publish(ctx, kept, live, e.before(live))
		}
		if err == nil && (c.Method == created || c.Method == replaced) {
			if err = cmp.Or(files.SyncDir(filepath.Dir(kept)), ctx.Err()); err == nil {
				err = rename(e.shelf.kept(stagedPrefix, c.place), live)
			}
		}
		if err != nil {
			return err
		}
	}
	// The mark only informs, so a full disk must not fail a finished edit.
	_ = files.Publish(e.shelf.finishedMark(), e.dir.LogDir, files.Bytes(nil))
	return nil
}

func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(files.SyncDir(filepath.Dir(to)), files.SyncDir(filepath.Dir(from)))
}

// overwrite writes patches of unchanged length into a file, and sets its size.
func overwrite(ctx context.Context, path string, patches []Patch, size int64) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for _, patch := range patches {
		// What lies past the end is zeros already, and can stay a hole.
		end, err := file.Seek(0, io.SeekEnd)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		inside, beyond := slices.Clone(patch.With).Split(min(max(end-patch.Offset, 0), patch.Length))
		source, length, _ := inside.Open()
		_, err = io.Copy(io.NewOffsetWriter(file, patch.Offset), io.NewSectionReader(source, 0, length))
		if err = errors.Join(err, source.Close()); err == nil {
			err = beyond.eachBlock(ctx, func(p []byte, offset int64) error {
				_, err := file.WriteAt(p, patch.Offset+length+offset)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return errors.Join(file.Truncate(size), file.Sync())
}
