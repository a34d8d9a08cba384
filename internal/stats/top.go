package stats

import (
	"cmp"
	"hash/maphash"
	"slices"
)

const (
	// MaxExact is how many distinct paths or sessions are counted exactly.
	MaxExact = 1 << 16
	// maxKeyBytes bounds the memory of very long paths.
	maxKeyBytes = 8 << 20
)

var seed = maphash.MakeSeed()

// hit is one transaction's share in a key.
type hit struct {
	hash  uint64
	key   []byte
	bytes int32
	// number is the transaction's within its batch.
	number int32
}

type hits []hit

// add fills the hit in place, which is several times as quick as appending one.
func (hs *hits) add(hash uint64, key []byte, size int64, number int32) {
	*hs = append(*hs, hit{})
	h := &(*hs)[len(*hs)-1]
	h.hash, h.key, h.bytes, h.number = hash, key, int32(size), number
}

type counter struct {
	hash uint64
	Tally
	// error is the most weight that the key can have had before it got this counter.
	error   int64
	lastTxn int64
	keyAt   uint32
	keyLen  uint32
}

// heaviest counts keys in bounded memory, by lossy counting: when it is full it
// forgets the lighter ones, so that any heavy key survives with a known error.
type heaviest struct {
	weight     func(Tally) int64
	counters   []counter
	keys       []byte
	slots      []slot
	prefetched slot  // keeps the compiler from dropping the loads in prefetch
	floor      int64 // the most weight that a forgotten key can have had
}

// slot holds an index into counters plus one, and above it some bits of the
// hash, which spare a new key the visits to other counters.
type slot uint32

const indexMask slot = 2*MaxExact - 1

func tagOf(hash uint64) slot { return slot(hash>>32) &^ indexMask }

func (h *heaviest) find(hash uint64) *slot {
	for i, mask := hash, uint64(len(h.slots)-1); ; i++ {
		if s := &h.slots[i&mask]; *s == 0 || *s&^indexMask == tagOf(hash) && h.counters[*s&indexMask-1].hash == hash {
			return s
		}
	}
}

// add counts hits whose transactions are numbered from base, which is above 0.
func (h *heaviest) add(hits []hit, base int64) {
	for i := range hits {
		if 4*len(h.counters) >= len(h.slots) || len(h.keys) > maxKeyBytes {
			h.makeRoom()
		}
		if i%lookAhead == 0 && len(h.counters) > cached {
			h.prefetch(hits[i:min(i+lookAhead, len(hits))])
		}
		hit := &hits[i]
		s := h.find(hit.hash)
		if *s == 0 {
			h.counters = append(h.counters, counter{})
			fresh := &h.counters[len(h.counters)-1]
			fresh.hash, fresh.error, fresh.keyAt, fresh.keyLen = hit.hash, h.floor, uint32(len(h.keys)), uint32(len(hit.key))
			h.keys, *s = append(h.keys, hit.key...), tagOf(hit.hash)|slot(len(h.counters))
		}
		c := &h.counters[*s&indexMask-1]
		if c.Bytes += int64(hit.bytes); c.lastTxn != base+int64(hit.number) {
			c.Txns, c.lastTxn = c.Txns+1, base+int64(hit.number)
		}
	}
}

// Beyond so many counters, waiting for memory is most of the cost, and it pays
// to wait for many hits at once.
const cached, lookAhead = 4096, 64

func (h *heaviest) prefetch(hits []hit) {
	mask, seen := uint64(len(h.slots)-1), slot(0)
	for i := range hits {
		seen += h.slots[hits[i].hash&mask]
	}
	h.prefetched = seen
}

func (h *heaviest) makeRoom() {
	if len(h.counters) < MaxExact && len(h.keys) <= maxKeyBytes {
		h.slots = make([]slot, max(2*len(h.slots), 4096))
	} else {
		h.forgetLight()
		clear(h.slots)
	}
	for i := range h.counters {
		*h.find(h.counters[i].hash) = tagOf(h.counters[i].hash) | slot(i+1)
	}
}

func (h *heaviest) forgetLight() {
	// An even sample finds the upper quartile well enough.
	var sample []int64
	for i := 0; i < len(h.counters); i += len(h.counters)/256 + 1 {
		sample = append(sample, h.weight(h.counters[i].Tally)+h.counters[i].error)
	}
	slices.Sort(sample)
	h.floor = max(h.floor, sample[len(sample)*3/4])
	kept, keys := h.counters[:0], h.keys[:0]
	for _, c := range h.counters {
		if h.weight(c.Tally)+c.error > h.floor {
			key := h.keys[c.keyAt:][:c.keyLen]
			c.keyAt = uint32(len(keys))
			kept, keys = append(kept, c), append(keys, key...)
		}
	}
	h.counters, h.keys = kept, keys
}

type ranked struct {
	key []byte
	Tally
	estimated bool
}

func (h *heaviest) top(n int) []ranked {
	// Sorting the bare weights first leaves few keys to compare.
	weights := make([]int64, len(h.counters))
	for i, c := range h.counters {
		weights[i] = h.weight(c.Tally)
	}
	slices.Sort(weights)
	var all []ranked
	for _, c := range h.counters {
		if h.weight(c.Tally) >= weights[max(len(weights)-n, 0)] {
			all = append(all, ranked{h.keys[c.keyAt:][:c.keyLen], c.Tally, c.error > 0})
		}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if order := cmp.Compare(h.weight(b.Tally), h.weight(a.Tally)); order != 0 {
			return order
		}
		return slices.Compare(a.key, b.key)
	})
	return all[:min(n, len(all))]
}
