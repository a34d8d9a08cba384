package render

import (
	"fmt"
	"strings"

	"github.com/fatih/color"

	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/internal/verify"
)

// Report adds a check's findings, its summary and its verdict.
func (p *Page) Report(r *verify.Report) {
	p.findings(r.Findings, true)
	if len(r.Findings) > 0 {
		p.Line("")
	}
	summary := fmt.Sprintf("%s, %s", text.Count(r.Files, "file"), text.Count(r.Txns, "transaction"))
	if r.First != nil {
		summary += fmt.Sprintf(" from %s to %s", r.First, r.Last)
	}
	if errors, warnings := r.Count(verify.Error), r.Count(verify.Warning); errors+warnings == 0 {
		summary += ": no damage."
	} else {
		summary += fmt.Sprintf(": %s, %s.", text.Count(errors, "error"), text.Count(warnings, "warning"))
	}
	p.paragraph("", "", 0, summary)
	if r.Startup != nil {
		if p.verdict(r.Startup); r.Startup.Outcome == verify.Starts && r.Count(verify.Error) > 0 {
			p.paragraph("", "", 0, "Fix the errors all the same: another release (see --server-version), or a fallback to older files, may stumble on them.")
		}
	}
}

func (p *Page) findings(findings []verify.Finding, withFixes bool) {
	tints := map[verify.Severity]color.Attribute{verify.Error: color.FgRed, verify.Warning: color.FgYellow, verify.Info: color.FgCyan}
	for _, f := range findings {
		p.paragraph("", string(f.Severity), tints[f.Severity], strings.TrimSpace(string(f.Kind)+" "+where(f.File, f.Offset)))
		if p.paragraph("  ", "", 0, f.Message); f.Fix != "" && withFixes {
			p.Line("  fix: %s", f.Fix)
		}
	}
}

func where(file string, offset *int64) string {
	switch {
	case file == "":
		return ""
	case offset == nil:
		return "in " + file
	}
	return fmt.Sprintf("in %s at offset %d", file, *offset)
}

func (p *Page) verdict(s *verify.Startup) {
	server, detail := "A ZooKeeper "+s.Version+" server", ""
	if s.Detail != "" {
		detail = " Note: " + s.Detail + "."
	}
	switch s.Outcome {
	case verify.Starts:
		words := fmt.Sprintf("%s starts at zxid %s with all its data.", server, s.Zxid)
		if detail != "" {
			words = fmt.Sprintf("%s starts at zxid %s.%s", server, s.Zxid, detail)
		}
		p.paragraph("", "STARTS:", color.FgGreen, words)
	case verify.LosesData:
		lost := "data"
		if len(s.Lost) > 0 {
			lost = s.Lost.String()
		}
		p.paragraph("", "LOSES DATA:", color.FgRed, fmt.Sprintf("%s starts at zxid %s, but silently loses %s.%s Do not start it before a repair, as that makes the loss final.", server, s.Zxid, lost, detail))
	case verify.Fails:
		p.paragraph("", "FAILS:", color.FgRed, server+" does not start. It logs:")
		if p.Line("  %s", s.Error); s.File != "" || detail != "" {
			cause := ""
			if s.File != "" {
				cause = "The cause lies " + where(s.File, s.Offset) + "."
			}
			p.paragraph("", "", 0, strings.TrimSpace(cause+detail))
		}
	}
}
