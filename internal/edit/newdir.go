package edit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/pkg/datadir"
)

// stagingName is where a new version-2 is filled before it gets its name.
const stagingName = "zklog-staging"

// NewDir is a data directory that is to appear whole or not at all.
type NewDir struct {
	Steps []Step
	// Folder is its version-2.
	Folder string

	source *datadir.Dir
	writes []func(*os.File) error
}

// Prepare refuses unless path is empty or missing. The files get the mode of
// the source's, and their owner too unless path has an owner other than root.
func Prepare(path string, source *datadir.Dir) (*NewDir, error) {
	if path == "" {
		return nil, errors.New("the name of the new directory is empty")
	}
	n := &NewDir{Steps: []Step{}, Folder: filepath.Join(path, datadir.Subdir), source: source}
	if filepath.Base(path) == datadir.Subdir {
		n.Folder = filepath.Clean(path)
	}
	return n, n.checkEmpty(path)
}

func (n *NewDir) checkEmpty(path string) error {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		switch inner := filepath.Join(path, entry.Name()); {
		case inner == n.Folder && entry.IsDir():
			err = cmp.Or(err, n.checkEmpty(inner))
		case entry.Name() != "lost+found" && entry.Name() != stagingName:
			return fault.Refuse("%s is not empty (it holds %s); name a new or empty directory", path, entry.Name())
		}
	}
	return err
}

// Check returns the error that writing the directory would meet first.
func (n *NewDir) Check() error {
	nearest := filepath.Dir(n.Folder)
	for !exists(nearest) && nearest != filepath.Dir(nearest) {
		nearest = filepath.Dir(nearest)
	}
	return files.Writable(nearest)
}

// Add plans a file.
func (n *NewDir) Add(name string, write func(*os.File) error, reason string, values ...any) {
	n.Steps = append(n.Steps, Step{Action: Create, Path: filepath.Join(n.Folder, name), Reason: fmt.Sprintf(reason, values...)})
	n.writes = append(n.writes, write)
}

// Apply writes the directory. After a failure nothing of it is left.
func (n *NewDir) Apply(ctx context.Context) error {
	staging := filepath.Join(filepath.Dir(n.Folder), stagingName)
	if err := os.RemoveAll(staging); err != nil {
		return err
	}
	made, err := files.MkdirAll(staging)
	if err == nil {
		err = n.fill(ctx, staging, made)
	}
	if err == nil {
		_ = os.Remove(n.Folder) // it goes only if it is empty
		err = rename(staging, n.Folder)
	}
	if err != nil {
		err = errors.Join(err, os.RemoveAll(staging))
		for _, folder := range slices.Backward(made) {
			_ = os.Remove(folder)
		}
	}
	return err
}

func (n *NewDir) fill(ctx context.Context, staging string, made []string) error {
	model, owner := staging, staging
	if all := n.source.Files(); len(all) > 0 && all[0].Stream == nil {
		if model = n.source.Model(all[0].Path); files.BelongsToRoot(staging) {
			owner = model
		}
	}
	for i, step := range n.Steps {
		path := filepath.Join(staging, filepath.Base(step.Path))
		if err := cmp.Or(ctx.Err(), files.Publish(path, model, n.writes[i])); err != nil {
			return err
		}
		made = append(made, path)
	}
	return files.Adopt(owner, made...)
}
