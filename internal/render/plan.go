package render

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/fatih/color"

	"github.com/zklog/zklog/internal/edit"
	"github.com/zklog/zklog/internal/plan"
	"github.com/zklog/zklog/internal/replant"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/txn"
)

// Plan adds the steps of a plan, what they lose, and its notes.
func (p *Page) Plan(pl *plan.Plan) {
	p.findings(pl.Obstacles, false)
	folder := ""
	for _, step := range pl.Steps {
		if here := filepath.Dir(step.Path); here != folder {
			p.Line("In %s:", here)
			folder = here
		}
		subject := filepath.Base(step.Path)
		if filepath.Dir(step.To) == folder && step.To != "" {
			subject += " to " + filepath.Base(step.To)
		} else if step.To != "" {
			subject += " to " + step.To
		}
		p.paragraph("  ", fmt.Sprintf("%-9s", strings.ReplaceAll(string(step.Action), "-", " ")), color.FgCyan, subject+": "+step.Reason)
	}
	if pl.Loss != nil {
		p.loss(pl)
	}
	for _, note := range pl.Notes {
		p.paragraph("", "Note:", color.FgYellow, note)
	}
}

func (p *Page) loss(pl *plan.Plan) {
	loss, label := pl.Loss, "Lost:"
	if pl.NewDir != nil {
		label = "Left out:"
	}
	words := fmt.Sprintf("%s, %s", text.Count(pl.LostTxns, "transaction"), loss.Zxids)
	if len(loss.First) > 0 {
		words += fmt.Sprintf(", written from %s to %s", p.time(loss.First[0].Time), p.time(loss.Last.Time))
	}
	if len(loss.Unreadable) > 0 {
		words += fmt.Sprintf("; damaged or missing already: %s", loss.Unreadable)
	}
	p.paragraph("", label, color.FgRed, words+".")
	for _, t := range loss.First {
		p.briefly("  ", t)
	}
	if hidden := loss.Whole - int64(len(loss.First)); hidden > 0 {
		if hidden > 1 {
			p.Line("  …and %d more, up to:", hidden-1)
		}
		p.briefly("  ", loss.Last)
	}
}

// briefly adds a transaction with its paths, but not its data.
func (p *Page) briefly(indent string, t *txn.Txn) {
	line := fmt.Appendf(nil, "%s%s %s %s", indent, t.Zxid, p.time(t.Time), t.Type)
	var paths [][]byte
	for op := range t.Each {
		if op.Path != nil {
			paths = append(paths, op.Path)
		}
	}
	for path := range t.Paths.All {
		paths = append(paths, path)
	}
	for _, path := range paths[:min(len(paths), 3)] {
		line = text.AppendWord(append(line, ' '), path)
	}
	p.Line("%s", appendHidden(line, max(len(paths)-3, 0)))
}

// Edits adds the changes that can be taken back.
func (p *Page) Edits(entries []edit.Entry) {
	if len(entries) == 0 {
		p.Line("There is nothing to undo.")
		return
	}
	var rows [][]string
	for _, e := range entries {
		when, state := p.shortTime(int64(e.Time)), "finished"
		if e.Command == "" {
			when = "-"
		}
		if !e.Finished {
			state = "interrupted"
		}
		rows = append(rows, []string{fmt.Sprint(e.ID), when, state, fmt.Sprint(e.Files), text.Size(e.Bytes), e.Command})
	}
	p.table("rllrrl", []string{"#", "TIME", "STATE", "FILES", "KEPT", "COMMAND"}, rows)
}

// Replanted adds what became of each node that was to go back into a server.
func (p *Page) Replanted(steps []*replant.Step, dryRun bool, note string) {
	counts := map[replant.Outcome]int{}
	for _, step := range steps {
		if counts[step.Action]++; step.Action != replant.Existing {
			p.Line("%s", strings.TrimSuffix(fmt.Sprintf("  %-14s %s: %s", step.Action, step.Path, step.Reason), ": "))
		}
	}
	verb := "Created"
	if dryRun {
		verb = "Would create"
	}
	p.Line("%s %s; %d there already, %d ephemeral, %d failed.", verb, text.Count(counts[replant.Created], "node"),
		counts[replant.Existing], counts[replant.Ephemeral], counts[replant.Failed])
	if counts[replant.Created] > 0 {
		p.paragraph("", "Note:", color.FgYellow, note+".")
	}
	if dryRun {
		p.Line("Dry run: nothing was changed.")
	}
}
