//go:build linux

// Command bench times zklog beside ZooKeeper's own code, and prints the tables
// of docs/performance.md. It needs Debian's zookeeper package, a JDK and 20 GB.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"
	"unicode"

	"github.com/zklog/zklog/internal/zktest"
)

//go:embed Peer.java
var peerSource []byte

// resultsHeading starts the part of the page that -write replaces.
const resultsHeading = "## Results\n"

func main() {
	log.SetFlags(0)
	if len(os.Args) > 2 && helpers[os.Args[1]] != nil {
		helpers[os.Args[1]](os.Args[2], os.Args[3:])
		return
	}
	home := flag.String("dir", "build/bench", "keep the workloads in this `folder`")
	only := flag.String("only", "", "run only the rows whose table, workload or command matches this `regexp`")
	page := flag.String("write", "", "replace the results in this `file`")
	flag.Parse()

	must(zktest.Available())
	b := &bench{home: checked(filepath.Abs(*home)), known: map[string]cost{}}
	must(os.MkdirAll(b.home, 0o755))
	must(os.WriteFile(b.path("Peer.java"), peerSource, 0o600))
	run(0, "javac", "-nowarn", "-cp", zktest.Classpath("nop"), b.path("Peer.java"))
	run(0, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", b.path("zklog"), "github.com/zklog/zklog/cmd/zklog")

	var results strings.Builder
	b.report(io.MultiWriter(os.Stdout, &results), checked(regexp.Compile(*only)))
	must(os.RemoveAll(b.path("out")))
	if *page != "" {
		method, _, _ := strings.Cut(string(checked(os.ReadFile(*page))), resultsHeading)
		must(os.WriteFile(*page, []byte(method+results.String()), 0o600))
	}
}

func (b *bench) report(w io.Writer, only *regexp.Regexp) {
	processor := regexp.MustCompile(`model name\s*: (.*)|$`).FindSubmatch(checked(os.ReadFile("/proc/cpuinfo")))[1]
	fmt.Fprintf(w, "%s\nMeasured on %d cores of an %s, with %s and ZooKeeper %s.\n", resultsHeading, runtime.NumCPU(), processor, runtime.Version(), zktest.Version)
	for _, t := range tables() {
		heading := "\n### " + t.title + "\n\n| Workload | zklog | Time | Memory | Peer | Its time | Its memory | Ratio | Reading |\n" +
			"| --- | --- | ---: | ---: | --- | ---: | ---: | ---: | ---: |\n"
		for _, r := range t.rows {
			if only.MatchString(t.title + ": " + r.workload + " " + r.command) {
				fmt.Fprintf(w, "%s| %s |\n", heading, strings.Join(b.cells(r), " | "))
				heading = ""
			}
		}
	}
}

func (b *bench) cells(r row) []string {
	program, workload := b.path("zklog"), r.workload
	if unicode.IsUpper(rune(r.command[0])) {
		program = self()
	}
	if r.under != "" && r.under != onCopy {
		workload += ", " + string(r.under)
	}
	ours := b.measure(r, r.exit, []string{program}, r.command)
	peer := make([]string, 4)
	if r.peer != "" {
		theirs := b.measure(r, 0, b.java(), r.peer)
		ratio := float64(theirs.time) / float64(ours.time)
		peer = []string{peerNames[strings.Fields(r.peer)[0]], duration(theirs.time), megabytes(theirs.bytes), fmt.Sprintf("%.1f×", ratio)}
		if ratio < r.target {
			peer[3] = fmt.Sprintf("**%s, short of %g×**", peer[3], r.target)
		} else if r.target > 0 {
			peer[3] += fmt.Sprintf(" (target %g×)", r.target)
		}
	}
	if r.under != oneCore && r.under != coldCache {
		r.under = ""
	}
	reading := b.measure(r, 0, []string{self()}, "bytes DIR")
	command := strings.NewReplacer(" DIR DIR", " A B", " DIR", "", " OUT -", " -", " --out OUT", " --out", " OUT", "", " JSON", "").Replace(r.command)
	return append(append([]string{workload, "`" + command + "`", duration(ours.time), megabytes(ours.bytes)}, peer...), duration(reading.time))
}

func duration(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func megabytes(n int64) string { return fmt.Sprintf("%d MB", n/1e6) }
