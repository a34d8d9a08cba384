package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/replay"
	"github.com/zklog/zklog/internal/survey"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

// point is a zxid or a time, as the user gave it.
type point struct {
	zxid   txn.Zxid
	time   time.Time
	isTime bool
	// hex is the other reading of bare digits, if it differs.
	hex txn.Zxid
}

var timeLayouts = []string{"2006-01-02T15:04:05Z07:00", "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

func parsePoint(typed string, now time.Time) (point, error) {
	word := strings.TrimSpace(typed)
	if zxid, err := txn.ParseZxid(word); err == nil && zxid != txnlog.End {
		p := point{zxid: zxid}
		if hex, err := strconv.ParseUint(word, 16, 64); err == nil && txn.Zxid(hex) != zxid {
			p.hex = txn.Zxid(hex)
		}
		return p, nil
	}
	if age, err := time.ParseDuration(strings.ToLower(word)); err == nil && age >= 0 {
		return point{time: now.Add(-age), isTime: true}, nil
	}
	word = strings.Join(strings.Fields(strings.ToUpper(word)), "T")
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, word, now.Location()); err == nil {
			return point{time: t, isTime: true}, nil
		}
		// A time of day is the last time that the clock showed it.
		if t, err := time.ParseInLocation(layout, now.Format("2006-01-02T")+word, now.Location()); err == nil {
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return point{time: t, isTime: true}, nil
		}
	}
	return point{}, fmt.Errorf("%.60q is no zxid and no time; write 0x1f, 31, \"2027-01-02 15:04:05\", 15:04, 2027-01-02T15:04:05Z, or an age such as 90s, 10m or 48h", typed)
}

func (a *app) point(flag, typed string) (point, error) {
	p, err := parsePoint(typed, a.Now().In(a.Zone))
	if err != nil {
		return p, fmt.Errorf("%s %w", flag, err)
	}
	if digits, ok := strings.CutSuffix(strings.TrimSpace(typed), "d"); ok && flag != "--zxid" {
		if days, err := strconv.ParseUint(digits, 10, 8); err == nil {
			a.note("%s %sd is the zxid %s; for an age in days, write %dh", flag, digits, p.zxid, 24*days)
		}
	}
	return p, nil
}

func inHistory(s *survey.Survey, zxid txn.Zxid) bool { return s.Has(zxid) || s.SnapshotAt(zxid) != nil }

// unambiguous refuses bare digits that could mean either of two transactions.
func (p point) unambiguous(s *survey.Survey) error {
	if p.hex != 0 && inHistory(s, p.zxid) && inHistory(s, p.hex) {
		return fault.Refuse("%d could be decimal, which is %s, or hex as in a file's name, which is %s, and both are in the history; give the one that you mean with its 0x", uint64(p.zxid), p.zxid, p.hex)
	}
	return nil
}

// hint adds to an error that the digits may have been copied from a file's name.
func (p point) hint(ctx context.Context, dir *datadir.Dir, err error) error {
	if p.hex != 0 && (errors.Is(err, replay.ErrUnavailable) || errors.Is(err, txnlog.ErrNoSuchZxid)) {
		if s, failure := survey.Read(ctx, dir, survey.NoLimit); failure == nil && inHistory(s, p.hex) {
			return fmt.Errorf("%w; bare digits are read as decimal, so if they are hex, write %s", err, p.hex)
		}
	}
	return err
}
