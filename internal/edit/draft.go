// Package edit is the one way in which zklog changes existing files. A Draft
// holds the changes in memory, where they can be checked; Apply makes them so
// that Undo can take them back, even after a crash. It knows no file format.
package edit

import (
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/zklog/zklog/pkg/datadir"
)

// Action is what a Step does to its file.
type Action string

// The actions.
const (
	SetAside Action = "set-aside"
	Create   Action = "create"
	Rewrite  Action = "rewrite"
	Cut      Action = "cut"
	Move     Action = "move"
	Delete   Action = "delete"
	PutBack  Action = "put-back"
)

// Step describes one change to the user.
type Step struct {
	Action Action `json:"action"`
	Path   string `json:"path"`
	// To is where a Move leads.
	To     string `json:"to,omitempty"`
	Reason string `json:"reason"`
}

// Draft is a directory with changes that are not made yet. Files change on disk
// in the order in which they were created or last changed here, so a planner
// orders its calls such that stopping anywhere leaves no hole in the history.
type Draft struct {
	Steps []Step

	dir      *datadir.Dir
	original map[string]fs.FileInfo
	current  map[string]Content
	// rank orders the paths that were changed.
	rank map[string]int
	next int
}

// NewDraft starts from a directory as it is. The caller holds its lock.
func NewDraft(dir *datadir.Dir) (*Draft, error) {
	d := &Draft{Steps: []Step{}, dir: dir, original: map[string]fs.FileInfo{}, current: map[string]Content{}, rank: map[string]int{}}
	for _, path := range dir.Paths() {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		d.original[path], d.current[path] = info, Content{{Path: path, Length: info.Size()}}
	}
	return d, nil
}

// Dir returns the directory as it would be.
func (d *Draft) Dir() (*datadir.Dir, error) {
	paths := make(map[string]datadir.Opener, len(d.current))
	for path, content := range d.current {
		if paths[path] = nil; d.rank[path] > 0 {
			paths[path] = content.opener()
		}
	}
	return d.dir.Imagine(paths)
}

// Has reports whether there would be a file at path.
func (d *Draft) Has(path string) bool {
	_, has := d.current[path]
	return has
}

// Content returns what the file at path would hold.
func (d *Draft) Content(path string) Content { return slices.Clone(d.current[path]) }

func (d *Draft) set(path string, content Content, exists bool) {
	if d.rank[path] == 0 || d.original[path] != nil {
		d.next++
		d.rank[path] = d.next
	}
	if d.current[path] = content; !exists {
		delete(d.current, path)
	}
}

func (d *Draft) record(action Action, path, reason string, values []any) {
	d.Steps = append(d.Steps, Step{Action: action, Path: path, Reason: fmt.Sprintf(reason, values...)})
}

// SetAside takes a file out of the directory, if it is still there.
func (d *Draft) SetAside(path, reason string, values ...any) {
	if d.Has(path) {
		d.set(path, nil, false)
		d.record(SetAside, path, reason, values)
	}
}

// Delete is SetAside for a Draft that is applied without a journal.
func (d *Draft) Delete(path, reason string, values ...any) {
	d.set(path, nil, false)
	d.record(Delete, path, reason, values)
}

// Put creates a file or replaces its content.
func (d *Draft) Put(path string, content Content, reason string, values ...any) {
	action := Create
	if d.Has(path) {
		action = Rewrite
	}
	d.set(path, content, true)
	d.record(action, path, reason, values)
}

// Patch replaces stretches of a file, which must be in order and not overlap.
func (d *Draft) Patch(path string, patches []Patch, reason string, values ...any) {
	d.set(path, d.current[path].patched(patches), true)
	d.record(Rewrite, path, reason, values)
}

// Cut shortens a file.
func (d *Draft) Cut(path string, size int64, reason string, values ...any) {
	head, _ := d.Content(path).Split(size)
	d.set(path, head, true)
	d.record(Cut, path, reason, values)
}

// Move gives a file another path, where there must be none.
func (d *Draft) Move(from, to, reason string, values ...any) {
	d.set(to, d.current[from], true)
	d.set(from, nil, false)
	d.record(Move, from, reason, values)
	d.Steps[len(d.Steps)-1].To = to
}
