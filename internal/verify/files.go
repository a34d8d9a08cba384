package verify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/format"
	"github.com/zklog/zklog/pkg/snapshot"
)

func (c *checker) checkLayout() {
	for _, file := range c.dir.Misplaced {
		c.add(MisplacedFiles, Error, file.Path, "this %s belongs in %s; a server refuses to start with it here", file.Kind, c.dir.Home(file.Kind, ""))
	}
	for _, file := range c.dir.Strays {
		c.add(StrayFile, Error, file.Path, "a server from 3.6 on ignores the end of this name and loads the file as a %s", file.Kind)
	}
	if c.dir.Loose() || c.Partial {
		return
	}
	s := c.Survey
	if len(s.Logs) > 0 && len(s.Snapshots) == 0 && !c.Server.replaysWithoutSnapshot() {
		finding := c.add(NoSnapshot, Error, "", "there are logs but no snapshot, which a server from 3.5 on refuses; "+
			"if the snapshots are elsewhere, name their folder with --snap-dir, or check just the logs with --partial")
		if !c.dir.Declared {
			finding.Fix += " --snap-dir DATADIR"
		}
	}
	if len(s.Logs) == 0 && (len(s.Snapshots) > 1 || slices.ContainsFunc(s.Snapshots, (*survey.Snapshot).Fuzzy)) {
		finding := c.add(NoLogs, Error, "", "there are snapshots but no log, so all that came after the newest is missing; "+
			"if the logs are elsewhere, name their folder with --log-dir, or check just the snapshots with --partial")
		if finding.Fix += " --from PEER"; !c.dir.Declared {
			finding.Fix += " --log-dir DATALOGDIR"
		}
	}
}

func (c *checker) checkSnapshots() {
	for _, s := range c.Survey.Snapshots {
		damage, isDamage := errors.AsType[*snapshot.Damage](s.Err)
		switch {
		case s.Sound() && s.LongestValue > c.Server.limit:
			c.add(OversizedRecord, Warning, s.Path, "a node has %d bytes; %s", s.LongestValue, c.bufferAdvice(s.LongestValue))
		case s.Sound():
		case s.IsUnreadable():
			c.add(Kind(survey.Unreadable), Error, s.Path, "%v; check the disk, and copy the directory to a sound one", s.Err)
		case isDamage && damage.Fault == snapshot.OldFormat:
			c.add(Kind(format.UnsupportedFormat), Error, s.Path, "%v; %s", s.Err, convertAdvice).Fix = ""
		case isDamage:
			c.add(BadSnapshot, Error, s.Path, "%v", s.Err).Offset = new(damage.Offset)
		default:
			c.add(BadSnapshot, Error, s.Path, "%v", s.Err)
		}
	}
}

const convertAdvice = "zklog does not repair such files: those from before 3.0 need the converter of a 3.0 to 3.4 release"

func (c *checker) bufferAdvice(length int) string {
	return fmt.Sprintf("it is sound, but above the server's limit of %d: start the server with -Djute.maxbuffer=%d or more", c.Server.limit, length)
}

func (c *checker) checkLogs() {
	for _, seam := range c.Survey.Seams {
		explained := false
		for _, fault := range seam.Faults {
			finding := c.addFault(seam, fault)
			// One damaged stretch is one finding, which also says what it cost.
			if !explained && seam.UpTo != 0 && !seam.Disorder && !seam.Opaque && explains(seam, fault) {
				explained, finding.Lost = true, new(seam.Lost())
				if finding.Message += fmt.Sprintf("; lost: %s", seam.Lost()); c.Survey.Covered(seam) {
					finding.Message += ", which " + c.Survey.Cover(seam).Name() + " covers"
				}
			}
		}
		if seam.Disorder && (seam.Previous == nil || seam.Next.First != seam.Previous.Last+1) {
			c.add(ZxidOrder, Error, seam.Next.Log.Path, "zxid %s comes after %s", seam.Next.First, seam.After).Offset = new(seam.Next.Offset)
		} else if seam.UpTo != 0 && !explained && !seam.Opaque && !seam.Disorder {
			c.addGap(seam)
		}
	}
	for _, log := range c.Survey.Foreign {
		c.add(MisnamedLog, Error, log.Path, "its first zxid is %s, of an epoch that no other file knows: it is from another history, and no server opens it", log.Whole.First)
	}
	for _, log := range slices.Concat(c.Survey.Foreign, c.Survey.StrayLogs) {
		for _, segment := range log.Segments {
			if f := segment.Fault; f != nil && f.Lossy() && f.Kind != format.UnsupportedFormat {
				c.addFault(&survey.Seam{}, f)
			}
		}
	}
	for _, log := range c.Survey.Logs {
		if !c.dir.Loose() && log.Misnamed() {
			c.add(MisnamedLog, Error, log.Path, "its first zxid is %s, so its name should be %s", log.Whole.First, datadir.Log.Name(log.Whole.First))
		}
		if marks := log.Oversized; marks.Count > 0 {
			c.add(OversizedRecord, Warning, log.Path, "%s has %d bytes (%s like it here); %s",
				marks.Zxid, marks.Length, text.Count(marks.Count, "record"), c.bufferAdvice(marks.Longest)).Offset = new(marks.Offset)
		}
	}
}

// explains reports whether a fault can account for all that its seam lacks.
func explains(seam *survey.Seam, fault *survey.Fault) bool {
	switch {
	case seam.Previous == nil && fault.Log.Zxid > 1 && !fault.Log.Zxid.IsFirst():
		return false // the history before this log is missing anyway
	case fault.Kind == format.DirtyPadding || fault.Opaque:
		return false
	case fault.Kind == format.BadHeader || fault.Kind == format.UnsupportedFormat:
		return fault.Lossy()
	case seam.Next == nil && !fault.Lossy():
		return false
	}
	return !fault.OneFrame || len(seam.Faults) > 1 || seam.UpTo == seam.After+1
}

func (c *checker) addFault(seam *survey.Seam, fault *survey.Fault) *Finding {
	kind, severity, message := Kind(fault.Kind), Error, fault.Cause()
	unfinished := fault.Kind == format.TornTail || fault.Kind == format.BadEOR && fault.AtEnd && seam.Next != nil && seam.Next.First == seam.After+1
	switch {
	case fault.Opaque:
		message = fmt.Sprintf("%s is sound, but of type %d, which no server can apply", seam.Next.First, fault.Type)
	case fault.Err != nil:
		message = fmt.Sprintf("it cannot be read %v; check the disk, and copy the directory to a sound one", fault.Err)
	case fault.Kind == survey.Gaps:
		message = "transactions are missing"
	case fault.Kind == format.DirtyPadding:
		severity = Warning
	case unfinished && seam.Next != nil && seam.UpTo == 0:
		kind, severity, message = Kind(format.TornTail), Warning, "the last record is unfinished, and the next log carries on without it"
	case fault.Kind == format.UnsupportedFormat:
		message += "; " + convertAdvice
	}
	if fault.Folded > 0 {
		message += fmt.Sprintf("; the rest of the file has about %d more faults, which are not listed", fault.Folded)
	}
	finding := c.add(kind, severity, fault.Log.Path, "%s", message)
	if finding.Offset, finding.Fix = new(fault.Offset), c.repair(fault.Log.Path); fault.Kind == format.UnsupportedFormat {
		finding.Fix = ""
	}
	return finding
}

func (c *checker) addGap(seam *survey.Seam) {
	s, lost := c.Survey, seam.Lost()
	beside := cmp.Or(seam.Next, seam.Previous)
	if len(s.Logs) == 0 || beside == nil && c.Has(Kind(format.UnsupportedFormat)) {
		return
	}
	covered := s.Covered(seam)
	if seam.Previous == nil {
		// Logs need to reach back only as far as the snapshots do.
		from := slices.IndexFunc(s.Snapshots, func(older *survey.Snapshot) bool { return older.Sound() && older.Zxid < seam.UpTo })
		if from < 0 && (covered || c.dir.Loose() || c.Partial || c.Has(NoSnapshot)) {
			return
		}
		if from >= 0 && covered {
			lost.From = max(lost.From, s.Snapshots[from].Zxid+1)
		} else if from >= 0 {
			lost.From = max(lost.From, s.NewestSound().Zxid+1)
		}
	}
	path, offset := s.Logs[len(s.Logs)-1].Path, int64(0)
	if seam.Next != nil {
		path, offset = beside.Log.Path, beside.Offset
	} else if beside != nil {
		path, offset = beside.Log.Path, beside.End
	}
	var finding *Finding
	if covered {
		finding = c.add(ZxidGap, Info, path, "the logs lack %s, which %s covers; older snapshots cannot be replayed across that", lost, s.Cover(seam).Name())
	} else {
		finding = c.add(ZxidGap, Error, path, "the logs lack %s, and no sound snapshot covers that", lost)
		finding.Fix += " --from PEER"
	}
	finding.Offset, finding.Lost = &offset, &lost
}

func (c *checker) checkEpochs() {
	if path, failure := epochFailure(c.dir, c.Server, c.Survey.Newest()); failure != "" {
		// The zxid that a server quotes depends on how far it gets in the logs.
		c.add(EpochFile, Error, path, "an ensemble member fails to start with: %s", strings.TrimSuffix(failure, fmt.Sprintf(", %d", uint64(c.Survey.Newest()))))
	}
}

// EpochsFail reports whether the epoch files contradict the data or each other.
func EpochsFail(s *survey.Survey, server *Server) bool {
	_, failure := epochFailure(s.Dir, server, s.Newest())
	return failure != ""
}
