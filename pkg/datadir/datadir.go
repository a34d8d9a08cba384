// Package datadir finds a ZooKeeper server's files: which logs, snapshots and
// epoch files lie where, and whether a server is using them.
package datadir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zklog/zklog/internal/text"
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
}

// Options adjust Open.
type Options struct {
	// LogDir and SnapDir name the other half of a split layout.
	LogDir, SnapDir string
	// Stdin is read for the path "-".
	Stdin io.Reader
	// AllowEmpty accepts a directory that is empty or does not exist yet.
	AllowEmpty bool
}

// Open finds the files that paths stand for: version-2, its parent, any folder
// of copied files, a zoo.cfg, or one or more files of any name.
func Open(options Options, paths ...string) (*Dir, error) {
	if len(paths) == 0 || slices.Contains(paths, "") {
		return nil, errors.New("the path is empty; name a data directory, a zoo.cfg or a file")
	}
	d := &Dir{}
	for _, path := range paths {
		d.args = append(d.args, text.ShellPath(path))
		if err := d.add(path, len(paths) > 1, options); err != nil {
			return nil, err
		}
	}
	if d.Loose() {
		if options.LogDir != "" || options.SnapDir != "" {
			return nil, errors.New("--log-dir and --snap-dir go with a directory or a zoo.cfg, not with single files")
		}
		d.sort()
		return d, nil
	}
	for _, half := range []struct {
		flag, path string
		dir        *string
	}{{"--log-dir", options.LogDir, &d.LogDir}, {"--snap-dir", options.SnapDir, &d.SnapDir}} {
		if half.path == "" {
			continue
		}
		if _, err := os.Stat(half.path); err != nil && !options.AllowEmpty {
			return nil, fmt.Errorf("%s: %w", half.flag, err)
		}
		*half.dir, d.Declared = filesFolder(half.path), true
		d.args = append(d.args, half.flag, text.ShellPath(half.path))
	}
	if sameFile(d.LogDir, d.SnapDir) {
		d.SnapDir = d.LogDir
	}
	if err := d.list(); err != nil {
		return nil, err
	}
	if d.Empty() && !options.AllowEmpty {
		return nil, fmt.Errorf("%w in %s; name the server's dataDir, its version-2, or its zoo.cfg", ErrNoFiles, strings.Join(d.Folders(), " or "))
	}
	return d, nil
}

func (d *Dir) add(path string, several bool, options Options) error {
	info, err := os.Stat(path)
	if path != Stdin && (err == nil && info.IsDir() || errors.Is(err, fs.ErrNotExist) && options.AllowEmpty) {
		if several {
			return fmt.Errorf("%s is a directory; name one directory, with --snap-dir or --log-dir for its other half, or several files", path)
		}
		if err != nil && filepath.Ext(path) == ".cfg" {
			return err
		}
		d.LogDir = filesFolder(path)
		d.SnapDir = d.LogDir
		return nil
	}
	file, err := identify(path, options.Stdin)
	switch {
	case err != nil:
		return err
	case file.Kind == Log:
		d.Logs = append(d.Logs, file)
	case file.Kind == Snapshot:
		d.Snapshots = append(d.Snapshots, file)
	case several && isBystander(filepath.Base(path)):
		// A shell's version-2/* picks these up.
	case several || file.Stream != nil:
		return fmt.Errorf("%s is neither a transaction log nor a snapshot", path)
	default:
		return d.useConfig(path, options.AllowEmpty)
	}
	return nil
}

func isBystander(name string) bool {
	return name == CurrentEpoch || name == AcceptedEpoch || name == "myid"
}

func (d *Dir) useConfig(path string, allowEmpty bool) (err error) {
	if d.Config, err = ReadConfig(path); err != nil {
		return err
	}
	dataDir, dataLogDir := d.Config.dirs(filepath.Dir(path))
	for _, dir := range []string{dataDir, dataLogDir} {
		// A directory that is yet to be made is fine, unless its name looks like a slip.
		if _, err := os.Stat(dir); err != nil && (!allowEmpty || strings.ContainsAny(dir, `"'~$#`)) {
			return fmt.Errorf("%s names a directory that is not there (quotes, ~ and $ are literal, and # starts a comment only at the start of a line): %w", path, err)
		}
	}
	d.SnapDir, d.LogDir, d.Declared = filepath.Join(dataDir, Subdir), filepath.Join(dataLogDir, Subdir), true
	return nil
}

// filesFolder returns path/version-2, unless path itself is where the files are.
func filesFolder(path string) string {
	inner := filepath.Join(path, Subdir)
	if _, err := os.Stat(inner); err == nil {
		return inner
	}
	if absolute, _ := filepath.Abs(path); filepath.Base(absolute) == Subdir {
		return filepath.Clean(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) || slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		file, _ := ParseName(entry.Name())
		return file.Kind != "" || entry.Name() == UndoDir
	}) {
		return filepath.Clean(path)
	}
	return inner
}

// UndoDir is the folder, beside the data files, that keeps what zklog replaced.
const UndoDir = "zklog-undo"

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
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
	return &Dir{LogDir: d.LogDir, SnapDir: d.SnapDir, Declared: d.Declared, Config: d.Config, args: d.args}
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
