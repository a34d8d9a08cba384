// Package stats counts who writes what, in bounded memory.
package stats

import (
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/txn"
)

// Time is in Unix milliseconds.
type Time = text.Millis

// Tally is some transactions, and the bytes that they take in the logs.
type Tally struct {
	Txns  int64 `json:"txns"`
	Bytes int64 `json:"bytes"`
}

func (t Tally) plus(other Tally) Tally { return Tally{t.Txns + other.Txns, t.Bytes + other.Bytes} }

// Report is the statistics of the wanted transactions.
type Report struct {
	Tally
	FirstZxid txn.Zxid `json:"first_zxid,omitempty"`
	LastZxid  txn.Zxid `json:"last_zxid,omitempty"`
	FirstTime Time     `json:"first_time,omitempty"`
	LastTime  Time     `json:"last_time,omitempty"`
	// Ops and OpBytes go by a transaction's own type. MultiOps counts what is inside multis.
	Ops      map[string]int64 `json:"ops"`
	OpBytes  map[string]int64 `json:"op_bytes"`
	MultiOps map[string]int64 `json:"multi_ops"`
	// Errors counts refused requests, failed multis too, by the error's name.
	Errors      map[string]int64 `json:"errors"`
	TopPaths    []TopPath        `json:"top_paths"`
	TopSessions []TopSession     `json:"top_sessions"`
	Largest     []Record         `json:"largest"`
	Sessions    Churn            `json:"sessions"`
	Timeline    []Bucket         `json:"timeline"`
	Rollover    *Rollover        `json:"rollover,omitempty"`
}

// TopPath is a path, or a group of them. An Estimated count may be too low.
type TopPath struct {
	Path string `json:"path"`
	Tally
	Estimated bool `json:"estimated,omitempty"`
}

// TopSession is a session that wrote much.
type TopSession struct {
	Session txn.SessionID `json:"session"`
	Tally
	Estimated bool `json:"estimated,omitempty"`
}

// Record is one large transaction.
type Record struct {
	Zxid  txn.Zxid `json:"zxid"`
	Op    string   `json:"op"`
	Path  string   `json:"path,omitempty"`
	Bytes int64    `json:"bytes"`
}

// Churn is how many sessions came and went.
type Churn struct {
	Created int64 `json:"created"`
	Closed  int64 `json:"closed"`
}

// Rollover is when the zxid's counter runs out, which forces a leader election,
// at the rate of all transactions of the newest epoch within the zxid bounds.
type Rollover struct {
	Epoch     uint32  `json:"epoch"`
	Remaining uint32  `json:"remaining"`
	PerSecond float64 `json:"txns_per_second"`
	Seconds   int64   `json:"seconds"`
}
