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
	weight   func(Tally) int64
	counters []counter
	keys     []byte
	slots    []uint32 // an index into counters plus one, by hash
	floor    int64    // the most weight that a forgotten key can have had
}

func (h *heaviest) find(hash uint64) *uint32 {
	for i, mask := hash, uint64(len(h.slots)-1); ; i++ {
		if slot := &h.slots[i&mask]; *slot == 0 || h.counters[*slot-1].hash == hash {
			return slot
		}
	}
}

// add counts hits whose transactions are numbered from base, which is above 0.
func (h *heaviest) add(hits []hit, base int64) {
	for i := range hits {
		if 2*len(h.counters) >= len(h.slots) || len(h.keys) > maxKeyBytes {
			h.makeRoom()
		}
		hit := &hits[i]
		slot := h.find(hit.hash)
		if *slot == 0 {
			h.counters = append(h.counters, counter{hash: hit.hash, error: h.floor, keyAt: uint32(len(h.keys)), keyLen: uint32(len(hit.key))})
			h.keys, *slot = append(h.keys, hit.key...), uint32(len(h.counters))
		}
		c := &h.counters[*slot-1]
		if c.Bytes += int64(hit.bytes); c.lastTxn != base+int64(hit.number) {
			c.Txns, c.lastTxn = c.Txns+1, base+int64(hit.number)
		}
	}
}

func (h *heaviest) makeRoom() {
	if len(h.counters) < MaxExact && len(h.keys) <= maxKeyBytes {
		h.slots = make([]uint32, max(2*len(h.slots), 256))
	} else {
		h.forgetLight()
		clear(h.slots)
	}
	for i := range h.counters {
		*h.find(h.counters[i].hash) = uint32(i + 1)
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
	all := make([]ranked, len(h.counters))
	for i, c := range h.counters {
		all[i] = ranked{h.keys[c.keyAt:][:c.keyLen], c.Tally, c.error > 0}
	}
	slices.SortFunc(all, func(a, b ranked) int {
		if order := cmp.Compare(h.weight(b.Tally), h.weight(a.Tally)); order != 0 {
			return order
		}
		return slices.Compare(a.key, b.key)
	})
	return all[:min(n, len(all))]
}
