// Package datadir finds a ZooKeeper server's files: which logs, snapshots and
// epoch files lie where, and whether a server is using them.
package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Subdir is the folder that a server makes inside dataDir and dataLogDir.
const Subdir = "version-2"

// ErrNoFiles means that a directory holds no log and no snapshot.
var ErrNoFiles = errors.New("no ZooKeeper logs or snapshots")

// Dir is a server's data, or a set of files that the user named.
type Dir struct {
	// LogDir and SnapDir hold the files, and are equal unless the layout is
	// split. Both are empty for loose files.
	LogDir, SnapDir string
	// Declared is set when a zoo.cfg or an option said where both kinds of file
	// belong, so that no other half can be missing.
	Declared bool
	// Config is the zoo.cfg that led here, or nil.
	Config *Config

	// Logs and Snapshots are in zxid order.
	Logs, Snapshots []File
	// Strays have names such as log.1.bak, which a server from 3.6 on loads.
	Strays []File
	// Misplaced lie in the wrong half of a split layout.
	Misplaced []File
	// Epochs has the epoch files that exist, which only ensemble members write.
	Epochs []EpochFile

	args     []string
	imagined bool
	// only is the one file that the user named, whatever it is called.
	only File
}

// Loose reports whether d is files that the user named rather than a directory.
func (d *Dir) Loose() bool { return d.LogDir == "" }

// Empty reports whether there is no log or snapshot of any kind.
func (d *Dir) Empty() bool { return len(d.Files()) == 0 }

// Files returns every log and snapshot, strays and misplaced ones too.
func (d *Dir) Files() []File { return slices.Concat(d.Logs, d.Snapshots, d.Strays, d.Misplaced) }

// Folders returns LogDir, and SnapDir if that is another folder.
func (d *Dir) Folders() []string { return slices.Compact([]string{d.LogDir, d.SnapDir}) }

// Home returns the path that a file of this kind and name should have.
func (d *Dir) Home(kind Kind, name string) string {
	if kind == Log {
		return filepath.Join(d.LogDir, name)
	}
	return filepath.Join(d.SnapDir, name)
}

// Model returns the file or folder whose owner and mode a new file should get.
func (d *Dir) Model(path string) string {
	file, _ := ParseName(path)
	neighbours := slices.Concat(d.Logs, d.Snapshots)
	if file.Kind == Log {
		neighbours = slices.Concat(d.Snapshots, d.Logs)
	}
	if len(neighbours) == 0 {
		return filepath.Dir(path)
	}
	return neighbours[len(neighbours)-1].Path
}

// Args returns the words that name d in a shell command.
func (d *Dir) Args() string { return strings.Join(d.args, " ") }

// Relist returns d as it is on disk now.
func (d *Dir) Relist() (*Dir, error) {
	if d.Loose() || d.imagined {
		return d, nil
	}
	fresh := d.withoutFiles()
	return fresh, fresh.list()
}

// Imagine returns d's folders as if they held just the given paths, each with
// the content that its function opens, or its own if that is nil.
func (d *Dir) Imagine(paths map[string]Opener) (*Dir, error) {
	imagined := d.withoutFiles()
	imagined.imagined = true
	for path, open := range paths {
		if err := imagined.addListed(path, open); err != nil {
			return nil, err
		}
	}
	imagined.sort()
	return imagined, nil
}

func (d *Dir) withoutFiles() *Dir {
	return &Dir{LogDir: d.LogDir, SnapDir: d.SnapDir, Declared: d.Declared, Config: d.Config, args: d.args, only: d.only}
}

// Paths returns those of all files that a server reads: Files and Epochs.
func (d *Dir) Paths() (paths []string) {
	for _, file := range d.Files() {
		paths = append(paths, file.Path)
	}
	for _, epoch := range d.Epochs {
		paths = append(paths, epoch.Path)
	}
	return paths
}

func (d *Dir) list() error {
	for _, folder := range d.Folders() {
		entries, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			if err := d.addListed(filepath.Join(folder, entry.Name()), nil); err != nil {
				return err
			}
		}
	}
	d.sort()
	return nil
}

// addListed files a path in one of d's folders under what its name makes it.
func (d *Dir) addListed(path string, substitute Opener) error {
	file, stray := ParseName(path)
	if path == d.only.Path {
		file, stray = d.only, false
	}
	file.Substitute = substitute
	switch name := file.Name(); {
	case (name == CurrentEpoch || name == AcceptedEpoch) && path == d.Home(Snapshot, name):
		epoch, err := readEpoch(file)
		d.Epochs = append(d.Epochs, epoch)
		return err
	case file.Kind == "":
	case path != d.Home(file.Kind, name):
		d.Misplaced = append(d.Misplaced, file)
	case stray:
		d.Strays = append(d.Strays, file)
	case file.Kind == Log:
		d.Logs = append(d.Logs, file)
	default:
		d.Snapshots = append(d.Snapshots, file)
	}
	return nil
}

func (d *Dir) sort() {
	for _, files := range [][]File{d.Logs, d.Snapshots, d.Strays, d.Misplaced} {
		slices.SortFunc(files, byZxid)
	}
}

// Lacks returns the kind of file that is missing altogether where several of
// the other kind suggest half of a split layout; otherwise it is empty.
func (d *Dir) Lacks() Kind {
	switch {
	case d.Declared || d.Loose():
		return ""
	case len(d.Logs) > 1 && len(d.Snapshots) == 0:
		return Snapshot
	case len(d.Snapshots) > 1 && len(d.Logs) == 0:
		return Log
	}
	return ""
}
