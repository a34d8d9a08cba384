package edit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
)

const (
	journalVersion = 1
	journalName    = "journal.json"
	// finishedName is an empty file that is made once all changes are.
	finishedName = "finished"
	// stagedPrefix starts the names of new content, and cutPrefix those of the
	// bytes that a patch overwrites. Whole originals keep their names.
	stagedPrefix = "new-"
	cutPrefix    = "cut-"
)

// place names a file in a way that survives moving the directory.
type place struct {
	// Half is "logs" or "snapshots"; all files of one folder are under "logs".
	Half string `json:"half"`
	Name string `json:"name"`
}

const logHalf, snapshotHalf = "logs", "snapshots"

// method is how one file is changed, and so how that is taken back.
type method string

const (
	removed  method = "remove"
	created  method = "create"
	replaced method = "replace"
	patched  method = "patch"
)

type extent struct {
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
}

type change struct {
	place
	Method method `json:"method"`
	// After is the content once it is changed.
	After fingerprint `json:"after"`
	// Saved lists the stretches that a patch overwrites or cuts off, which
	// stand one after another in the file cut-NAME.
	Saved []extent `json:"saved,omitempty"`
}

type original struct {
	place
	fingerprint
}

// journal is the stored record of one edit. It is written before any change.
type journal struct {
	Version int       `json:"version"`
	Command string    `json:"command"`
	Time    time.Time `json:"time"`
	// Folders are the absolute paths then, the logs' first. They serve messages only.
	Folders []string `json:"folders"`
	// Before has every log, snapshot and epoch file, changed or not.
	Before  []original `json:"before"`
	Changes []change   `json:"changes"`
}

// shelf is one edit's folder under zklog-undo, in each half of a directory.
type shelf struct {
	dir *datadir.Dir
	id  int
}

func (s shelf) placeOf(path string) place {
	if path == s.dir.Home(datadir.Log, filepath.Base(path)) {
		return place{logHalf, filepath.Base(path)}
	}
	return place{snapshotHalf, filepath.Base(path)}
}

// live returns the path in the directory itself.
func (s shelf) live(p place) string {
	if p.Half == logHalf {
		return s.dir.Home(datadir.Log, p.Name)
	}
	return s.dir.Home(datadir.Snapshot, p.Name)
}

func (s shelf) in(folder string) string {
	return filepath.Join(folder, datadir.UndoDir, fmt.Sprintf("%04d", s.id))
}

func (s shelf) finishedMark() string { return filepath.Join(s.in(s.dir.LogDir), finishedName) }

// kept returns the path on the shelf, beside the live file.
func (s shelf) kept(prefix string, p place) string {
	return filepath.Join(s.in(filepath.Dir(s.live(p))), prefix+p.Name)
}

// original returns the path to a whole original's content. A relative link
// that was set aside still counts from the folder that it came from.
func (s shelf) original(p place) string {
	if target, err := os.Readlink(s.kept("", p)); err == nil && !filepath.IsAbs(target) {
		return filepath.Dir(s.live(p)) + string(filepath.Separator) + target
	}
	return s.kept("", p)
}

// shelves returns those of a directory, oldest first.
func shelves(dir *datadir.Dir) (all []shelf, err error) {
	for _, folder := range dir.Folders() {
		entries, err := os.ReadDir(filepath.Join(folder, datadir.UndoDir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if id, err := strconv.Atoi(entry.Name()); err == nil && entry.IsDir() && filepath.Base(shelf{dir, id}.in(folder)) == entry.Name() {
				all = append(all, shelf{dir, id})
			}
		}
	}
	slices.SortFunc(all, func(a, b shelf) int { return a.id - b.id })
	return slices.Compact(all), nil
}

// read returns the journal, or nil if the edit stopped before it changed anything.
func (s shelf) read() (*journal, error) {
	for _, folder := range s.dir.Folders() {
		path := filepath.Join(s.in(folder), journalName)
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		j := new(journal)
		if err = json.Unmarshal(content, j); j.Version > journalVersion {
			return nil, fmt.Errorf("%s has format version %d, and this zklog knows up to %d; use a newer one", path, j.Version, journalVersion)
		} else if err == nil {
			err = j.validate()
		}
		if err != nil {
			return nil, fmt.Errorf("%s is damaged (%w); the files set aside lie beside it, and can be copied back by hand", path, err)
		}
		return j, nil
	}
	for _, file := range s.files() {
		if kind, _ := datadir.ParseName(file); kind.Kind != "" {
			return nil, fmt.Errorf("%s has lost its %s; the files set aside there can be copied back by hand", filepath.Dir(file), journalName)
		}
	}
	return nil, nil
}

func (j *journal) validate() error {
	if j.Version < 1 || len(j.Folders) == 0 {
		return errors.New("it has no version or no folders")
	}
	var places []place
	existed := map[place]bool{}
	for _, file := range j.Before {
		if places, existed[file.place] = append(places, file.place), true; file.Size < 0 {
			return fmt.Errorf("%q has a negative size", file.Name)
		}
	}
	for _, c := range j.Changes {
		end := int64(0)
		for _, saved := range c.Saved {
			if saved.Offset < end || saved.Length < 0 || saved.Offset+saved.Length < saved.Offset {
				return fmt.Errorf("the stretches of %q are out of order", c.Name)
			}
			end = saved.Offset + saved.Length
		}
		if places = append(places, c.place); !slices.Contains([]method{removed, created, replaced, patched}, c.Method) || existed[c.place] == (c.Method == created) {
			return fmt.Errorf("%q cannot have had the change %q", c.Name, c.Method)
		}
	}
	for _, p := range places {
		if !filepath.IsLocal(p.Name) || p.Name != filepath.Base(p.Name) || p.Half != logHalf && p.Half != snapshotHalf {
			return fmt.Errorf("%q is no file of a data directory", p.Name)
		}
	}
	return nil
}

// fits returns an error unless the directory was named with the halves it had then.
func (s shelf) fits(j *journal) error {
	if len(j.Folders) == len(s.dir.Folders()) {
		return nil
	}
	words := make([]string, len(j.Folders))
	for i, folder := range j.Folders {
		words[i] = text.ShellPath(folder)
	}
	return fault.Refuse("`%s` was run on other folders; name the same ones: zklog undo %s", j.Command, strings.Join(words, " --snap-dir "))
}

func (s shelf) files() (paths []string) {
	for _, folder := range s.dir.Folders() {
		entries, _ := os.ReadDir(s.in(folder))
		for _, entry := range entries {
			paths = append(paths, filepath.Join(s.in(folder), entry.Name()))
		}
	}
	return paths
}

// clear deletes the shelf. Originals go before the journal, so that what a
// crash leaves is never taken for an edit that changed nothing.
func (s shelf) clear() (err error) {
	for _, last := range []bool{false, true} {
		for _, path := range s.files() {
			if err == nil && (filepath.Base(path) == journalName) == last {
				err = os.Remove(path)
			}
		}
	}
	for _, folder := range s.dir.Folders() {
		if err == nil {
			err = os.RemoveAll(s.in(folder))
			_ = os.Remove(filepath.Dir(s.in(folder))) // it stays while it holds other edits
		}
	}
	return err
}

// Entry describes an edit that can be taken back.
type Entry struct {
	ID      int         `json:"id"`
	Command string      `json:"command"`
	Time    text.Millis `json:"time"`
	// Finished is not set for an edit that was interrupted.
	Finished bool  `json:"finished"`
	Files    int   `json:"files"`
	Bytes    int64 `json:"bytes"`
}

func (s shelf) entry(j *journal) Entry {
	entry := Entry{ID: s.id}
	if j != nil {
		entry.Command, entry.Time, entry.Files = j.Command, text.Millis(j.Time.UnixMilli()), len(j.Changes)
	}
	for _, path := range s.files() {
		if info, err := os.Lstat(path); err == nil {
			entry.Bytes += files.Allocated(info)
		}
		entry.Finished = entry.Finished || filepath.Base(path) == finishedName
	}
	return entry
}

// List returns a directory's edits, oldest first.
func List(dir *datadir.Dir) ([]Entry, error) {
	all, err := shelves(dir)
	entries := []Entry{}
	for _, s := range all {
		j, _ := s.read() // Undo says what is wrong with it
		entries = append(entries, s.entry(j))
	}
	return entries, err
}

// Discard deletes all that was kept for taking edits back.
func Discard(dir *datadir.Dir) error {
	all, err := shelves(dir)
	for _, s := range all {
		err = errors.Join(err, s.clear())
	}
	return err
}
