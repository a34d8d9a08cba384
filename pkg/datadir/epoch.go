package datadir

import (
	"io"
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
