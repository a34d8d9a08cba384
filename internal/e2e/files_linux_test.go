package e2e

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/zklog/zklog/internal/zktest"
)

func TestNewFilesGetTheOwnerAndModeOfTheirNeighbours(t *testing.T) {
	dir, out, owner := copyOf(t, "ensemble/1"), filepath.Join(t.TempDir(), "out"), os.Getuid()
	if owner == 0 {
		owner = 4242
	}
	harms["no snapshots"](t, dir+"/version-2", site{})
	harms["old epoch"](t, dir+"/version-2", site{})
	zktest.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		return errors.Join(err, os.Chown(path, owner, -1), os.Chmod(path, map[bool]fs.FileMode{true: 0o750, false: 0o640}[entry.IsDir()]))
	}))
	zklog(t, "repair", dir)
	zklog(t, "truncate", dir, "--zxid", "0x200000100")
	zklog(t, "append", dir, "create", "/new", "--ensemble")
	zklog(t, "restore", dir, "--out", out)
	for _, root := range []string{dir, out} {
		zktest.Must(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
			if err == nil && (int(info.Sys().(*syscall.Stat_t).Uid) != owner || !info.IsDir() && info.Mode().Perm() != 0o640) {
				t.Errorf("%s has the mode %s, or another owner", path, info.Mode())
			}
			return err
		}))
	}
}

func TestLinksNeverCarryAChangeIntoABackup(t *testing.T) {
	backup, dir, alias := copyOf(t, "demo"), t.TempDir(), filepath.Join(t.TempDir(), "alias")
	isAlone := unchanged(t, backup)
	paths, _ := filepath.Glob(backup + "/version-2/*")
	for _, path := range paths {
		zktest.Must(t, os.Link(path, filepath.Join(dir, filepath.Base(path))))
	}
	zktest.Must(t, os.Symlink(dir, alias))
	isBack := unchanged(t, dir)
	zklog(t, "truncate", alias, "--zxid", "0x120")
	isAlone("after truncate")
	zklog(t, "undo", alias)
	isBack("after undo")
	zklog(t, "append", alias, "create", "/new")
	isAlone("after append")
	zklog(t, "truncate", alias, "--zxid", "0xe0")
	zklog(t, "undo", alias)
	zktest.Must(t, os.Remove(dir+"/log.126"))
	zklog(t, "roll", alias)
	same(t, "the backup's last zxid", lastZxid(t, backup).String(), "0x125")
}

// A limit on the size of files stands in for a full disk, which takes root to make.
func TestAFailedWriteLosesNothing(t *testing.T) {
	dir := copyOf(t, "demo")
	isBack := unchanged(t, dir)
	for _, args := range []string{"append $0 create /big " + strings.Repeat("x", 60_000), "truncate $0 --zxid 0x90", "restore $0 --at 0x9f --out $0/new"} {
		out, err := exec.Command("bash", "-c", "trap '' XFSZ; ulimit -f 20; zklog "+args, dir).CombinedOutput()
		if contains(t, string(out), "file too large"); err == nil {
			t.Errorf("%.20s succeeds", args)
		}
		isBack("after " + args[:8])
	}
}
