package render

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/fatih/color"

	"github.com/zklog/zklog/internal/stats"
	"github.com/zklog/zklog/internal/text"
)

// Stats adds the statistics.
func (p *Page) Stats(r *stats.Report) {
	if r.Txns == 0 {
		p.Line("No transaction matches.")
		return
	}
	p.Line("%s, %s, %s to %s", text.Count(r.Txns, "transaction"), text.Size(r.Bytes), r.FirstZxid, r.LastZxid)
	p.Line("from %s to %s", p.time(int64(r.FirstTime)), p.time(int64(r.LastTime)))
	var rows [][]string
	estimated := false
	add := func(t stats.Tally, isEstimate bool, name string) {
		mark := map[bool]string{true: "≥"}[isEstimate]
		rows = append(rows, []string{mark + humanize.Comma(t.Txns), mark + text.Size(t.Bytes), fmt.Sprintf("%.0f%%", 100*float64(t.Bytes)/float64(r.Bytes)), p.fit(name, 36)})
		estimated = estimated || isEstimate
	}
	flush := func(title string) {
		if len(rows) > 0 {
			p.Line("")
			p.table("rrrl", []string{"TXNS", "BYTES", "SHARE", title}, rows)
		}
		rows = nil
	}
	for _, op := range byValue(r.OpBytes) {
		add(stats.Tally{Txns: r.Ops[op], Bytes: r.OpBytes[op]}, false, op)
	}
	flush("OP")
	for _, top := range r.TopPaths {
		add(top.Tally, top.Estimated, top.Path)
	}
	flush("PATH")
	for _, top := range r.TopSessions {
		add(top.Tally, top.Estimated, top.Session.String())
	}
	if flush("SESSION"); estimated {
		p.Line("≥ marks an estimate: there were too many to count each one.")
	}
	for _, record := range r.Largest {
		rows = append(rows, []string{text.Size(record.Bytes), record.Zxid.String(), p.fit(record.Op+" "+record.Path, 26)})
	}
	p.Line("")
	p.table("rll", []string{"BYTES", "ZXID", "LARGEST RECORDS"}, rows)
	p.chart(r.Timeline)
	p.Line("")
	p.counts("Errors:", r.Errors)
	p.counts("Inside multis:", r.MultiOps)
	p.paragraph("", "Sessions:", color.Reset, fmt.Sprintf("%s opened, %s closed", humanize.Comma(r.Sessions.Created), humanize.Comma(r.Sessions.Closed)))
	if roll := r.Rollover; roll != nil {
		p.paragraph("", "Zxid counter:", color.Reset, fmt.Sprintf("at %s a second, it rolls over in %s", humanize.CommafWithDigits(roll.PerSecond, 2), span(roll.Seconds)))
	}
}

func byValue(counts map[string]int64) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
}

func (p *Page) counts(label string, counts map[string]int64) {
	var words []string
	for _, name := range byValue(counts) {
		words = append(words, name+"×"+humanize.Comma(counts[name]))
	}
	if len(words) > 0 {
		p.paragraph("", label, color.Reset, strings.Join(words, ", "))
	}
}

// span gives a number of seconds in the largest unit that fits twice, or exactly.
func span(seconds int64) string {
	for _, unit := range []struct {
		name    string
		seconds int64
	}{{"year", 365 * 86400}, {"day", 86400}, {"hour", 3600}, {"minute", 60}} {
		if seconds >= 2*unit.seconds || seconds == unit.seconds {
			return text.Count(seconds/unit.seconds, unit.name)
		}
	}
	return text.Count(seconds, "second")
}

func (p *Page) chart(buckets []stats.Bucket) {
	const height, eighths = 6, 8
	blocks := []rune(" ▁▂▃▄▅▆▇█")
	peak := slices.MaxFunc(buckets, func(a, b stats.Bucket) int { return cmp.Compare(a.Txns, b.Txns) }).Txns
	label, width := humanize.Comma(peak), min(max((min(cmp.Or(p.Width, 80), 140)-16)/len(buckets), 1), 4)
	p.heading("Transactions per " + strings.TrimPrefix(span(buckets[0].Seconds), "1 "))
	for row := height - 1; row >= 0; row-- {
		var bars strings.Builder
		for _, b := range buckets {
			level := (b.Txns*height*eighths + peak - 1) / peak
			bars.WriteString(strings.Repeat(string(blocks[min(max(level-int64(row*eighths), 0), eighths)]), width))
		}
		axis := map[int]string{height - 1: label, 0: "0"}[row]
		fmt.Fprintf(p, "%*s │%s\n", len(label), axis, p.paint(strings.TrimRight(bars.String(), " "), color.FgCyan))
	}
	last := buckets[len(buckets)-1]
	from, to := p.shortTime(int64(buckets[0].Time)), p.shortTime(int64(last.Time)+last.Seconds*time.Second.Milliseconds())
	p.Line("%*s  %s %*s", len(label), "", from, len(buckets)*width-len(from)-1, to)
}
