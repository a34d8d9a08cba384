package stats

import (
	"maps"
	"slices"
)

// Bucket is the transactions stamped within one stretch of time.
type Bucket struct {
	Time    Time  `json:"time"`
	Seconds int64 `json:"seconds"`
	Tally
}

// maxBuckets is the length of the timeline, which fits a chart in 80 columns.
const maxBuckets = 60

// widths are in seconds. Each divides the next, and beyond them they double.
var widths = []int64{1, 5, 10, 30, 60, 300, 600, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600}

// timeline counts by time, in buckets that widen as the span grows.
type timeline struct {
	width    int64
	buckets  map[int64]Tally // by start
	from, to int64
}

func floorTo(n, step int64) int64 { return n - (n%step+step)%step }

func (t *timeline) add(second int64, tally Tally) {
	if t.buckets == nil {
		*t = timeline{1, map[int64]Tally{}, second, second}
	}
	for t.from, t.to = min(t.from, second), max(t.to, second); floorTo(t.to, t.width)-floorTo(t.from, t.width) >= maxBuckets*t.width; {
		if i := slices.Index(widths, t.width); i >= 0 && i+1 < len(widths) {
			t.width = widths[i+1]
		} else {
			t.width *= 2
		}
		narrow := maps.Clone(t.buckets)
		clear(t.buckets)
		for start, part := range narrow {
			t.put(start, part)
		}
	}
	t.put(second, tally)
}

func (t *timeline) put(second int64, tally Tally) {
	start := floorTo(second, t.width)
	t.buckets[start] = t.buckets[start].plus(tally)
}

func (t *timeline) list() []Bucket {
	list := []Bucket{}
	if t.buckets != nil {
		for start := floorTo(t.from, t.width); start <= t.to; start += t.width {
			list = append(list, Bucket{Time(start * 1000), t.width, t.buckets[start]})
		}
	}
	return list
}
