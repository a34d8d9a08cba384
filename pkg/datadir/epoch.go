package datadir

import (
	"cmp"
	"io"
	"slices"
	"strconv"
	"strings"
)

// The files in which an ensemble member keeps its epochs.
const (
	CurrentEpoch  = "currentEpoch"
	AcceptedEpoch = "acceptedEpoch"
)

// EpochFile is currentEpoch or acceptedEpoch.
type EpochFile struct {
	File
	// Text is the first line, which is all that a server reads.
	Text  string
	Value int64
	// Valid is set if Text is a number.
	Valid bool
}

func readEpoch(file File) (EpochFile, error) {
	epoch := EpochFile{File: file}
	r, err := file.Reader()
	if err != nil {
		return epoch, err
	}
	defer r.Close()
	content, err := io.ReadAll(io.LimitReader(r, 64))
	epoch.Text, _, _ = strings.Cut(strings.ReplaceAll(string(content), "\r", "\n"), "\n")
	if value, err := strconv.ParseInt(epoch.Text, 10, 64); err == nil {
		epoch.Value, epoch.Valid = value, true
	}
	return epoch, err
}

// Epoch returns the epoch file of that name, or nil.
func (d *Dir) Epoch(name string) *EpochFile {
	for i := range d.Epochs {
		if d.Epochs[i].Name() == name {
			return &d.Epochs[i]
		}
	}
	return nil
}

// PendingEpoch returns the value that a member was about to give an epoch file
// when it stopped, or 0.
func (d *Dir) PendingEpoch(name string) int64 {
	pending, _ := readEpoch(File{Path: d.Home(Snapshot, name+".tmp")})
	return pending.meant()
}

// meant reads the value even where an editor has left bytes that a server rejects.
func (e *EpochFile) meant() int64 {
	value, _ := strconv.ParseInt(strings.Trim(e.Text, " \t\x00\ufeff"), 10, 32)
	return value
}

// EpochRaise is the new content of an epoch file.
type EpochRaise struct {
	Path    string
	Content []byte
}

// RaisedEpochs returns the changes, in the order to make them, that let an
// ensemble member start with data of some epoch. None lowers a value.
func (d *Dir) RaisedEpochs(epoch int64) (raises []EpochRaise) {
	for _, name := range []string{CurrentEpoch, AcceptedEpoch} {
		file := cmp.Or(d.Epoch(name), &EpochFile{})
		if epoch = max(epoch, file.meant(), d.PendingEpoch(name)); !file.Valid || file.Value < epoch {
			raises = slices.Insert(raises, 0, EpochRaise{d.Home(Snapshot, name), strconv.AppendInt(nil, epoch, 10)})
		}
	}
	return raises
}
