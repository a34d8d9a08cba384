package cli

import (
	"fmt"
	"strings"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/pkg/datadir"
)

func (a *app) options() datadir.Options {
	return datadir.Options{LogDir: a.logDir, SnapDir: a.snapDir}
}

// open finds the files of one PATH.
func (a *app) open(path string) (*datadir.Dir, error) { return datadir.Open(a.options(), path) }

// openStreams also takes several files, and standard input.
func (a *app) openStreams(paths []string) (*datadir.Dir, error) {
	options := a.options()
	options.Stdin = a.Stdin
	return datadir.Open(options, paths...)
}

// openLogs is openStreams for a command that has nothing to show without a log.
func (a *app) openLogs(paths []string) (*datadir.Dir, error) {
	dir, err := a.openStreams(paths)
	switch {
	case err != nil:
		return nil, err
	case len(dir.Logs) == 0 && dir.Loose():
		return nil, fmt.Errorf("that is a snapshot, which holds no transactions; `zklog tree %s` shows its nodes", dir.Args())
	case len(dir.Logs) == 0:
		a.note("there is no log in %s; if the logs are elsewhere, name their folder with --log-dir", dir.LogDir)
	}
	for _, odd := range append(dir.Strays, dir.Misplaced...) {
		if odd.Kind == datadir.Log {
			a.note("%s is a stray or misplaced file, and is left out; name it to read it", odd.Path)
		}
	}
	return dir, nil
}

// needBoth refuses what looks like the half of a split layout that lacks a kind of file.
func (a *app) needBoth(dir *datadir.Dir, kind datadir.Kind) error {
	if dir.Lacks() != kind || a.partial {
		return nil
	}
	flag := map[datadir.Kind]string{datadir.Log: "--log-dir", datadir.Snapshot: "--snap-dir"}[kind]
	return fault.Refuse("%s has no %s, so it looks like half of a split layout, and the other half could change the outcome; "+
		"name that with %s, or name the zoo.cfg, or add --partial to go on with what is here", dir.LogDir, kind, flag)
}

// openToChange returns a directory, or the folder of a file that is alone in it.
func (a *app) openToChange(path string, allowEmpty bool) (*datadir.Dir, error) {
	options := a.options()
	options.AllowEmpty = allowEmpty
	dir, err := datadir.Open(options, path)
	if err == nil && dir.Loose() {
		dir, err = dir.Around()
	}
	if err == nil && !datadir.CanSeeServers {
		a.note("on this system zklog cannot tell whether a server is using %s; make sure that it is stopped", dir.LogDir)
	}
	return dir, err
}

// znode takes a node's path as people type it, with or without a last slash.
func znode(what, path string) (string, error) {
	if !strings.HasPrefix(path, "/") {
		return "", fmt.Errorf("%s %q does not start with /; write it as /%s", what, path, path)
	}
	return "/" + strings.TrimRight(path[1:], "/"), nil
}
