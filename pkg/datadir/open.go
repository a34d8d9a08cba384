package datadir

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/text"
)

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
	var missing error
	for _, half := range []struct {
		flag, path string
		dir        *string
	}{{"--log-dir", options.LogDir, &d.LogDir}, {"--snap-dir", options.SnapDir, &d.SnapDir}} {
		if half.path == "" {
			continue
		}
		if _, err := os.Stat(half.path); err != nil {
			missing = fmt.Errorf("%s: %w", half.flag, err)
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
	switch {
	case d.Empty() && options.AllowEmpty:
	case missing != nil:
		return nil, missing
	case d.Empty():
		advice := cmp.Or(d.Nearby(), "name the server's dataDir, its version-2, or its zoo.cfg")
		return nil, fmt.Errorf("%w in %s; %s", ErrNoFiles, strings.Join(d.Folders(), " or "), advice)
	}
	return d, nil
}

// Nearby asks whether a zoo.cfg or a data directory just below an empty d was
// meant. It is empty if there is none.
func (d *Dir) Nearby() string {
	top := filepath.Dir(d.SnapDir)
	if d.Config != nil || filepath.Base(d.SnapDir) != Subdir {
		return ""
	}
	for _, pattern := range []string{"zoo.cfg", "conf/zoo.cfg", "*/" + Subdir} {
		if found, _ := fs.Glob(os.DirFS(top), pattern); len(found) > 0 {
			return "did you mean " + text.ShellPath(filepath.Join(top, strings.TrimSuffix(found[0], "/"+Subdir))) + "?"
		}
	}
	return ""
}

func (d *Dir) add(path string, several bool, options Options) error {
	info, err := os.Stat(path)
	if path != Stdin && (err == nil && info.IsDir() || errors.Is(err, fs.ErrNotExist) && options.AllowEmpty) {
		if several {
			return fmt.Errorf("%s is a directory, and so must be the only argument; a znode goes behind --path, a time with a blank needs quotes, "+
				"and the other half of a split layout goes behind --snap-dir or --log-dir", path)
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

// Around returns the folder of a single loose file, for changing it. It refuses
// if other logs or snapshots lie there, as they would have to change with it.
func (d *Dir) Around() (*Dir, error) {
	only := d.Files()[0]
	if only.Stream != nil {
		return nil, fmt.Errorf("%s is compressed or a pipe, and cannot be changed; unpack it into a file first", only.Path)
	}
	only.Path = filepath.Clean(only.Path)
	folder := filepath.Dir(only.Path)
	around := &Dir{LogDir: folder, SnapDir: folder, args: d.args, only: only}
	if err := around.list(); err != nil {
		return nil, err
	}
	if len(around.Files()) > 1 {
		return nil, fault.Refuse("%s is one of several files that depend on each other; name their directory instead: %s", only.Path, text.ShellPath(folder))
	}
	return around, nil
}

// OneFile reports whether d comes from Around.
func (d *Dir) OneFile() bool { return d.only.Path != "" }
