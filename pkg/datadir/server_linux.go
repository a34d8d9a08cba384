package datadir

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// CanSeeServers reports whether Lock can see a server on this platform.
const CanSeeServers = true

// findServer returns a process that uses one of the folders of data files, or nil.
func findServer(folders ...string) *server {
	isOurs := func(folder string) bool {
		return slices.ContainsFunc(folders, func(ours string) bool { return sameFile(ours, folder) })
	}
	for pid, process := range processes {
		// From its start until its first transaction, a server has no file open.
		if arg := startedOn(process, isOurs); arg != "" {
			return &server{PID: pid, Evidence: "a ZooKeeper server started with " + arg}
		}
		if name := writes(process, func(path string) bool { return isOurs(filepath.Dir(path)) }); name != "" {
			return &server{PID: pid, Evidence: "it has " + name + " open for writing"}
		}
	}
	return nil
}

// openForWriting reports whether another process is seen to write a data file.
func openForWriting(path string) bool {
	for _, process := range processes {
		if writes(process, func(other string) bool { return sameFile(path, other) }) != "" {
			return true
		}
	}
	return false
}

// processes yields every other process with its folder in /proc.
func processes(yield func(pid int, process string) bool) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != os.Getpid() && !yield(pid, "/proc/"+entry.Name()) {
			return
		}
	}
}

// startedOn returns the argument that makes a process a server of our folders.
func startedOn(process string, isOurs func(folder string) bool) string {
	cmdline, _ := os.ReadFile(process + "/cmdline")
	args := strings.Split(string(cmdline), "\x00")
	main := slices.IndexFunc(args, isServerClass)
	if main < 0 {
		return ""
	}
	for _, arg := range args[main+1:] {
		if arg != "" && slices.ContainsFunc(dataDirs(process, arg), func(dir string) bool { return isOurs(dir + "/" + Subdir) }) {
			return arg
		}
	}
	return ""
}

// writes returns the name of a matching data file that the process has open for writing.
func writes(process string, matches func(path string) bool) string {
	descriptors, _ := os.ReadDir(process + "/fd")
	for _, descriptor := range descriptors {
		link := process + "/fd/" + descriptor.Name()
		target, _ := os.Readlink(link)
		if file, _ := ParseName(target); file.Kind == "" {
			continue
		}
		// The link's mode shows how the file was opened.
		if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 && matches(seenFrom(process, target)) {
			return filepath.Base(target)
		}
	}
	return ""
}

func isServerClass(arg string) bool {
	return strings.HasSuffix(arg, ".QuorumPeerMain") || strings.HasSuffix(arg, ".ZooKeeperServerMain")
}

// dataDirs returns the directories that a server's argument may stand for: it
// is a zoo.cfg, or the dataDir itself.
func dataDirs(process, arg string) []string {
	config, err := ReadConfig(seenFrom(process, arg))
	if err != nil {
		return []string{seenFrom(process, arg)}
	}
	dataDir, dataLogDir := config.dirs("")
	return []string{seenFrom(process, dataDir), seenFrom(process, dataLogDir)}
}

// seenFrom returns a path to what the process means by path, even if it runs in
// a container. It must not be cleaned, as ".." has to follow the link.
func seenFrom(process, path string) string {
	if !filepath.IsAbs(path) {
		return process + "/cwd/" + path
	}
	if _, err := os.Stat(process + "/root" + path); err != nil {
		return path
	}
	return process + "/root" + path
}
