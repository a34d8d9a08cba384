package cli

import (
	"testing"
	"time"
)

var now = time.Date(2027, 1, 2, 12, 0, 0, 0, time.FixedZone("", 3600))

var points = map[string]string{
	" 0X1f\n": "0x1f", "31": "0x1f", "1F": "0x1f",
	"2027-01-02": "2027-01-01 23:00:00", "2027-01-02  9:05": "2027-01-02 08:05:00", "2027-01-02t09:05:07z": "2027-01-02 09:05:07",
	"2027-01-02 09:05:07,250": "2027-01-02 08:05:07", "2027-01-02T09:05:07-02:00": "2027-01-02 11:05:07",
	"11:30": "2027-01-02 10:30:00", "12:30": "2027-01-01 11:30:00", "90s": "2027-01-02 10:58:30", "1H30M": "2027-01-02 09:30:00",
	"": "", "-5m": "", "01/02/2027": "", "0xffffffffffffffff": "", "2027-02-30": "",
}

func TestPoints(t *testing.T) {
	for typed, want := range points {
		p, err := parsePoint(typed, now)
		got := ""
		if p.isTime {
			got = p.time.UTC().Format(time.DateTime)
		} else if err == nil {
			got = p.zxid.String()
		}
		if got != want {
			t.Errorf("%q is %q, not %q (%v)", typed, got, want, err)
		}
	}
}

// FuzzPoint covers zxids too.
func FuzzPoint(f *testing.F) {
	for typed := range points {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if p, err := parsePoint(typed, now); err == nil && !p.isTime {
			if again, err := parsePoint(p.zxid.String(), now); err != nil || again.zxid != p.zxid || again.hex != 0 {
				t.Fatalf("%q is %s, which reads as %+v (%v)", typed, p.zxid, again, err)
			}
		}
	})
}
