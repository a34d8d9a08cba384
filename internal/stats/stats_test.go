package stats

import (
	"fmt"
	"hash/maphash"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSequentialNamesAreGrouped(t *testing.T) {
	sequential := regexp.MustCompile(`(^|\D)\d{10}$`)
	pieces := rapid.SampledFrom([]string{"/", "/n-", "0000000042", "01234", "9", ":", "é", "\xb9", "a-long-name"})
	rapid.Check(t, func(t *rapid.T) {
		path := "/" + strings.Join(rapid.SliceOfN(pieces, 0, 12).Draw(t, "pieces"), "")
		names := strings.Split(path, "/")
		for i, name := range names {
			names[i] = sequential.ReplaceAllString(name, "$1*")
		}
		if got, want := string(new(batch).group([]byte(path), 0)), strings.Join(names, "/"); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestHeavyKeysSurviveManyLightOnes(t *testing.T) {
	h, txns := heaviest{weight: func(t Tally) int64 { return t.Txns }}, int64(0)
	count := func(key string) {
		txns++
		h.add([]hit{{hash: maphash.String(seed, key), key: []byte(key), bytes: 10}}, txns)
	}
	const light = 8 * MaxExact
	for i := range light {
		if count(fmt.Sprint("/light", i)); i%128 == 0 {
			count("/early")
		} else if i >= light/2 && i%256 == 1 {
			count("/late")
		}
	}
	got := ""
	for _, top := range h.top(2) {
		got += fmt.Sprint(string(top.key), top.Tally, top.estimated, " ")
	}
	if want := "/early{4096 40960} false /late{1024 10240} true "; got != want || len(h.counters) > MaxExact {
		t.Errorf("got %s with %d counters, want %s", got, len(h.counters), want)
	}
}
