// Package verify turns a survey into findings, and predicts what a server makes
// of the directory when it starts.
package verify

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
)

// Kind names a sort of finding. Those for damaged logs are format.Kind's.
type Kind string

// The kinds that are about more than one log's bytes.
const (
	OversizedRecord Kind = "oversized-record"
	ZxidGap         Kind = "zxid-gap"
	ZxidOrder       Kind = "zxid-order"
	MisnamedLog     Kind = "misnamed-log"
	StrayFile       Kind = "stray-file"
	BadSnapshot     Kind = "bad-snapshot"
	NoSnapshot      Kind = "no-snapshot"
	NoLogs          Kind = "no-logs"
	MisplacedFiles  Kind = "misplaced-files"
	EpochFile       Kind = "epoch-file"
	DigestMismatch  Kind = "digest-mismatch"
	MissingACL      Kind = "missing-acl"
	OrphanEphemeral Kind = "orphan-ephemeral"
)

// Severity says whether a finding fails the check.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one thing that is wrong, or worth knowing.
type Finding struct {
	Kind     Kind     `json:"kind"`
	Severity Severity `json:"severity"`
	File     string   `json:"file,omitempty"`
	Offset   *int64   `json:"offset,omitempty"`
	// Lost is set when transactions are missing here.
	Lost    *survey.Range `json:"lost,omitempty"`
	Message string        `json:"message"`
	// Fix is a command, or empty if there is nothing to run.
	Fix string `json:"fix,omitempty"`
	// Path is where File lies.
	Path string `json:"-"`
}

// Repairable reports whether Fix is a repair.
func (f Finding) Repairable() bool { return f.Fix != "" && f.Kind != OrphanEphemeral }

// Report is the result of a check.
type Report struct {
	OK       bool      `json:"ok"`
	Files    int       `json:"files"`
	Txns     int64     `json:"txns"`
	First    *txn.Zxid `json:"first_zxid"`
	Last     *txn.Zxid `json:"last_zxid"`
	Findings []Finding `json:"findings"`
	Startup  *Startup  `json:"startup,omitempty"`

	Survey *survey.Survey `json:"-"`
	// State is the tree that the server builds, if it was replayed.
	State *replay.State `json:"-"`
	// Mismatch places the DigestMismatch finding.
	Mismatch *replay.Mismatch `json:"-"`
}

// Options say what to check for.
type Options struct {
	Server *Server
	// Quick leaves out the replay.
	Quick bool
	// Partial accepts half of a split layout.
	Partial bool
	// Strict makes a warning fail the check.
	Strict bool
}

// checker gathers one Report.
type checker struct {
	*Report
	Options
	dir *datadir.Dir
}

// Run checks every byte of a directory.
func Run(ctx context.Context, dir *datadir.Dir, options Options) (*Report, error) {
	return survey.Retry(dir, func(dir *datadir.Dir) (*Report, error) {
		s, err := survey.Read(ctx, dir, options.Server.Limit())
		if err != nil {
			return nil, err
		}
		return Judge(ctx, s, options)
	})
}

// Judge is Run for a directory that has been surveyed.
func Judge(ctx context.Context, s *survey.Survey, options Options) (*Report, error) {
	c := &checker{Options: options, dir: s.Dir, Report: &Report{Survey: s, Findings: []Finding{}, Files: len(s.Dir.Files()), Txns: s.Records()}}
	if c.Txns > 0 {
		c.First, c.Last = new(s.First()), new(s.Last)
	}
	c.checkLayout()
	c.checkSnapshots()
	c.checkLogs()
	c.checkEpochs()
	if !options.Quick && !s.Dir.Loose() {
		if err := c.checkStartup(ctx); err != nil {
			return nil, err
		}
	}
	c.OK = c.Count(Error) == 0 && (!options.Strict || c.Count(Warning) == 0) && (c.Startup == nil || c.Startup.Outcome == Starts)
	return c.Report, nil
}

// Count returns the number of findings of a severity.
func (r *Report) Count(severity Severity) (n int) {
	for _, finding := range r.Findings {
		if finding.Severity == severity {
			n++
		}
	}
	return n
}

// Has reports whether there is an error of one of the kinds.
func (r *Report) Has(kinds ...Kind) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity == Error && slices.Contains(kinds, f.Kind) })
}

// add records a finding about a file, or about none if path is empty. Errors get
// the plain repair command, which the caller may change.
func (c *checker) add(kind Kind, severity Severity, path, format string, values ...any) *Finding {
	finding := Finding{Kind: kind, Severity: severity, Path: path, Message: fmt.Sprintf(format, values...)}
	if path != "" {
		finding.File = filepath.Base(path)
	}
	if severity == Error {
		finding.Fix = c.repair(path)
	}
	c.Findings = append(c.Findings, finding)
	return &c.Findings[len(c.Findings)-1]
}

func (c *checker) repair(path string) string {
	switch {
	case !c.dir.Loose():
		return "zklog repair " + c.dir.Args() + c.Server.Flags
	case path == datadir.Stdin || path == "":
		return "zklog repair DIRECTORY"
	}
	return "zklog repair " + text.ShellPath(filepath.Dir(path))
}
