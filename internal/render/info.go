package render

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/txn"
)

// Info is the files of a directory and what they cover.
type Info struct {
	Files      []FileInfo        `json:"files"`
	Epochs     map[string]*int64 `json:"epochs"`
	Restorable survey.Ranges     `json:"restorable"`

	dir *datadir.Dir
}

// FileInfo describes a log or a snapshot. A snapshot's zxids are its fuzzy range.
type FileInfo struct {
	File      string       `json:"file"`
	Kind      datadir.Kind `json:"kind"`
	FirstZxid *txn.Zxid    `json:"first_zxid"`
	LastZxid  *txn.Zxid    `json:"last_zxid"`
	FirstTime text.Millis  `json:"first_time,omitempty"`
	LastTime  text.Millis  `json:"last_time,omitempty"`
	// Records counts transactions or nodes.
	Records   int64  `json:"records"`
	Used      int64  `json:"bytes_used"`
	Allocated int64  `json:"bytes_allocated"`
	OnDisk    int64  `json:"bytes_on_disk"`
	DBID      *int64 `json:"dbid,omitempty"`
	Damaged   bool   `json:"damaged"`
	Stray     bool   `json:"stray,omitempty"`

	name txn.Zxid
}

// NewInfo describes a survey, with the files in the order of the history.
func NewInfo(s *survey.Survey) *Info {
	info := &Info{Epochs: map[string]*int64{}, Restorable: s.Restorable(), dir: s.Dir}
	add := func(file datadir.File, f FileInfo, stray bool) {
		if stat, err := os.Stat(file.Path); err == nil {
			f.OnDisk = files.Allocated(stat)
		}
		f.File, f.Kind, f.Stray, f.name = file.Name(), file.Kind, stray, file.Zxid
		info.Files = append(info.Files, f)
	}
	damaged := map[*survey.Log]bool{}
	for _, seam := range s.Seams {
		for _, f := range seam.Faults {
			// The same two that verify only warns of.
			harmless := f.Kind == format.DirtyPadding || f.Kind == format.TornTail && seam.Next != nil && seam.UpTo == 0
			damaged[f.Log] = damaged[f.Log] || !harmless
		}
	}
	for i, log := range slices.Concat(s.Logs, s.StrayLogs, s.Foreign) {
		whole := log.Whole
		f := FileInfo{Records: whole.Count, Used: whole.End, Allocated: max(log.Size, whole.End), DBID: &log.Header.DBID, Damaged: damaged[log]}
		if whole.Count > 0 {
			f.FirstZxid, f.LastZxid, f.FirstTime, f.LastTime = &whole.First, &whole.Last, text.Millis(whole.FirstTime), text.Millis(whole.LastTime)
		}
		add(log.File, f, i >= len(s.Logs))
	}
	for i, snapshot := range slices.Concat(s.Snapshots, s.StraySnapshots) {
		f := FileInfo{Used: snapshot.Size, Allocated: snapshot.Size, Damaged: !snapshot.Sound()}
		if snapshot.Sound() {
			f.FirstZxid, f.LastZxid, f.Records = &snapshot.Zxid, new(snapshot.Reach(snapshot.Zxid)), snapshot.Nodes
		}
		add(snapshot.File, f, i >= len(s.Snapshots))
	}
	slices.SortStableFunc(info.Files, func(a, b FileInfo) int { return cmp.Compare(a.name, b.name) })
	for _, epoch := range s.Dir.Epochs {
		if info.Epochs[epoch.Name()] = nil; epoch.Valid {
			info.Epochs[epoch.Name()] = &epoch.Value
		}
	}
	return info
}

// Damaged reports whether any file is damaged or stray.
func (info *Info) Damaged() bool {
	return slices.ContainsFunc(info.Files, func(f FileInfo) bool { return f.Damaged || f.Stray })
}

// Info adds the table of files, the epochs and the points that can be restored.
func (p *Page) Info(info *Info) {
	var rows, times [][]string
	for _, f := range info.Files {
		zxids, span, dbid := "-", "", ""
		if f.FirstZxid != nil {
			if zxids = f.FirstZxid.String(); *f.LastZxid != *f.FirstZxid {
				zxids += "-" + f.LastZxid.String()
			}
		}
		if f.DBID != nil {
			dbid = fmt.Sprint(*f.DBID)
		}
		if f.FirstTime != 0 {
			from, to := p.shortTime(int64(f.FirstTime)), p.shortTime(int64(f.LastTime))
			span = from + " to " + strings.TrimPrefix(to, from[:len(time.DateOnly)+1])
			times = append(times, []string{f.File, span})
		}
		if f.Damaged || f.Stray {
			f.File += " (!)"
		}
		rows = append(rows, []string{f.File, zxids, humanize.Comma(f.Records), text.Size(f.Used), text.Size(f.Allocated), dbid, span})
	}
	header := []string{"FILE", "ZXIDS", "RECORDS", "USED", "ALLOCATED", "DBID", "WRITTEN"}
	if p.Width == 0 || p.Width >= 125 {
		p.table("llrrrrl", header, rows)
	} else {
		for i := range rows {
			rows[i] = rows[i][:6]
		}
		if p.table("llrrrr", header[:6], rows); len(times) > 0 {
			p.Line("")
			p.table("ll", []string{"LOG", "WRITTEN"}, times)
		}
	}
	p.Line("")
	for _, epoch := range info.dir.Epochs {
		p.Line("%s: %s", epoch.Name(), cmp.Or(epoch.Text, "(empty)"))
	}
	if info.Damaged() {
		p.paragraph("", "", 0, "(!) is damaged or stray: see `zklog verify "+info.dir.Args()+"`")
	}
	p.paragraph("", "", 0, "Points that can be restored: "+info.Restorable.String())
}
