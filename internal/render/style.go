// Package render turns results into text and JSON. Whatever came from a file or
// from the user passes through package text, so none of it acts on a terminal.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/zklog/zklog/internal/text"
)

// Style describes where text goes.
type Style struct {
	Color bool
	// Width is that of the terminal, or 0 for a pipe, where nothing is shortened.
	Width int
	Zone  *time.Location
}

func (s Style) paint(words string, attributes ...color.Attribute) string {
	if !s.Color {
		return words
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(words)
}

// ink is the codes that turn a colour on and off, for paths too hot for paint.
type ink struct{ on, off string }

func (s Style) ink(attribute color.Attribute) ink {
	on, off, _ := strings.Cut(s.paint("|", attribute), "|")
	return ink{on, off}
}

func (s Style) time(ms int64) string {
	return string((&text.Clock{Zone: s.Zone}).Append(nil, ms))
}

// shortTime is for tables, whose heading names the zone.
func (s Style) shortTime(ms int64) string { return time.UnixMilli(ms).In(s.Zone).Format(time.DateTime) }

// Page gathers lines of text, and writes them at once.
type Page struct {
	Style
	bytes.Buffer
}

// Line adds a line. The values are made safe; the format is trusted.
func (p *Page) Line(format string, values ...any) {
	p.WriteString(text.Safe(fmt.Sprintf(format, values...)) + "\n")
}

// paragraph adds a label and words that wrap at the terminal's edge.
func (p *Page) paragraph(indent, label string, attribute color.Attribute, words string) {
	p.WriteString(indent)
	column := len(indent)
	if label != "" {
		p.WriteString(p.paint(label, attribute, color.Bold) + " ")
		column += len(label) + 1
	}
	quoted := false // a command between backquotes stays on one line, to be copied
	for i, word := range strings.Split(text.Safe(words), " ") {
		if length := utf8.RuneCountInString(word); i > 0 && p.Width > 0 && !quoted && column+1+length >= min(p.Width, 120) {
			p.WriteString("\n" + indent + "  ")
			column = len(indent) + 2
		} else if i > 0 {
			p.WriteByte(' ')
			column++
		}
		p.WriteString(word)
		column, quoted = column+utf8.RuneCountInString(word), quoted != (strings.Count(word, "`")%2 == 1)
	}
	p.WriteByte('\n')
}

func (p *Page) heading(words string) { p.WriteString("\n" + p.paint(words, color.Bold) + "\n") }

// table adds rows under a header. Alignment has an l or an r for each column.
func (p *Page) table(alignment string, header []string, rows [][]string) {
	aligns := make([]tw.Align, len(alignment))
	for i, side := range alignment {
		aligns[i] = map[rune]tw.Align{'l': tw.AlignLeft, 'r': tw.AlignRight}[side]
	}
	cell := tw.CellConfig{Alignment: tw.CellAlignment{PerColumn: aligns}, Formatting: tw.CellFormatting{AutoFormat: tw.Off, AutoWrap: tw.WrapNone},
		Padding: tw.CellPadding{Global: tw.Padding{Right: "  ", Overwrite: true}}}
	var out bytes.Buffer
	table := tablewriter.NewTable(&out, tablewriter.WithConfig(tablewriter.Config{Header: cell, Row: cell}),
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{Borders: tw.BorderNone, Symbols: tw.NewSymbols(tw.StyleNone),
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.LinesNone}})))
	table.Header(header)
	for _, row := range rows {
		for i := range row {
			row[i] = text.Safe(row[i])
		}
	}
	// Neither can fail on strings and a buffer.
	_, _ = table.Bulk(rows), table.Render()
	for i, line := range strings.Split(strings.TrimRight(out.String(), "\n"), "\n") {
		if line = strings.TrimRight(line, " "); i == 0 {
			line = p.paint(line, color.Faint)
		}
		p.WriteString(line + "\n")
	}
}

// fit shortens words in the middle, to leave some columns of a terminal free.
func (s Style) fit(words string, taken int) string {
	runes, room := []rune(words), max(s.Width-taken, 20)
	if s.Width == 0 || len(runes) <= room {
		return words
	}
	return string(runes[:room/2]) + "…" + string(runes[len(runes)-(room-1)/2:])
}

// JSON writes one value on a line.
func JSON[T any](w io.Writer, value T) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The standard encoder lets some control codes through.
	_, err := w.Write(text.AppendSafe(nil, line.Bytes(), "\n"))
	return err
}
