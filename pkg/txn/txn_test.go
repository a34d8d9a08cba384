package txn_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/zklog/zklog/pkg/txn"
)

// realCreate is a payload that ZooKeeper 3.8 wrote.
var realCreate, _ = hex.DecodeString("0100000ccae10000000000010000000000000002000001a2d769493f00000001" +
	"000000022f61000000026869000000010000001f00000005776f726c6400000006616e796f6e65" +
	"00000000010000000200000000c0fb209e")

func anyBytes() *rapid.Generator[[]byte] {
	return rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOfN(rapid.Byte(), 0, 20),
		rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }))
}

func anyOp(t *rapid.T, topLevel bool) txn.Op {
	names := txn.TypeNames()
	kind, _ := txn.ParseType(rapid.SampledFrom(names).Draw(t, "op"))
	if kind == txn.Multi && !topLevel || rapid.IntRange(0, 20).Draw(t, "unknown") == 20 {
		return txn.Op{Type: 99, Raw: append([]byte{}, anyBytes().Draw(t, "raw")...)}
	}
	op := txn.Op{
		Type: kind, Path: anyBytes().Draw(t, "path"), Data: anyBytes().Draw(t, "data"),
		Ephemeral: rapid.Bool().Draw(t, "ephemeral"), OldForm: rapid.Bool().Draw(t, "old") && kind <= txn.Create,
		Version: rapid.Int32().Draw(t, "version"), ParentCVersion: rapid.Int32().Draw(t, "cversion"),
		TTL: rapid.Int64().Draw(t, "ttl"), Timeout: rapid.Int32().Draw(t, "timeout"), Code: txn.Code(rapid.Int32().Draw(t, "code")),
	}
	if rapid.Bool().Draw(t, "lists") {
		op.ACL = txn.NewACL(txn.ACLEntry{Perms: op.Version, Scheme: anyBytes().Draw(t, "scheme"), ID: []byte("x")})
		op.Paths = txn.NewPaths(rapid.SliceOfN(anyBytes(), 3, 5).Draw(t, "paths")...)
	}
	for kind == txn.Multi && rapid.Bool().Draw(t, "more") {
		op.Ops = append(op.Ops, anyOp(t, false))
	}
	return op
}

// checkRoundTrips requires that a payload which decodes comes back unchanged.
func checkRoundTrips(t rapid.TB, payload []byte) (decodes bool) {
	var decoded, parsed txn.Txn
	if decoded.Decode(payload) != nil {
		return false
	}
	if again := decoded.Clone().Append(nil); !bytes.Equal(again, payload) {
		t.Fatalf("binary round trip: %x became %x", payload, again)
	}
	line, err := json.Marshal(&decoded)
	if err == nil {
		err = json.Unmarshal(line, &parsed)
	}
	if again := parsed.Append(nil); err != nil || !bytes.Equal(again, payload) {
		t.Fatalf("JSON round trip: %x became %s and then %x: %v", payload, line, again, err)
	}
	return true
}

func TestRecordsSurviveRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		record := txn.Txn{
			Session: txn.SessionID(rapid.Uint64().Draw(t, "session")), Cxid: rapid.Int32().Draw(t, "cxid"),
			Zxid: txn.Zxid(rapid.Uint64().Draw(t, "zxid")), Time: rapid.Int64().Draw(t, "time"), Op: anyOp(t, true),
			HasDigest: rapid.Bool().Draw(t, "digest"), Digest: txn.Digest{Version: 2, Value: rapid.Uint64().Draw(t, "value")},
		}
		payload := record.Append(nil)
		if !checkRoundTrips(t, payload) {
			t.Fatalf("%x does not decode", payload)
		}
		checkRoundTrips(t, append(payload, anyBytes().Draw(t, "surplus")...))
	})
}

func TestDecodeAllocatesNothing(t *testing.T) {
	var record txn.Txn
	var encoder txn.JSONEncoder
	var decoder txn.JSONDecoder
	var line []byte
	if n := testing.AllocsPerRun(100, func() {
		_ = record.Decode(realCreate)
		line = append(encoder.AppendMembers(append(line[:0], '{'), &record), '}')
		_, _ = decoder.Decode(line, &record)
	}); n != 0 || record.Digest.Value != 3237683358 {
		t.Errorf("%v allocations, digest %d", n, record.Digest.Value)
	}
}

func TestTheLargestMultiTakesBoundedMemory(t *testing.T) {
	line := []byte(`{"op":"multi","ops":[` + strings.Repeat("{},", 600_000) + "{}]}")
	payload := (&txn.Txn{Op: txn.Op{Type: txn.Multi, Ops: make([]txn.Op, 500_000)}}).Append(nil)
	for name, decode := range map[string]func() bool{
		"binary": func() bool { return new(txn.Txn).Decode(payload) == nil },
		"JSON":   func() bool { return strings.Contains(fmt.Sprint(new(txn.Txn).UnmarshalJSON(line)), "at most 500000") },
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		ok := decode()
		if runtime.ReadMemStats(&after); !ok || after.TotalAlloc-before.TotalAlloc > 128<<20 {
			t.Errorf("%s: %t, after %d bytes", name, ok, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestBadJSONNamesTheCause(t *testing.T) {
	for line, want := range map[string]string{
		`[{"op":"delete"}]`:                           "not a JSON object",
		`{"op":"delete","path":"/a"`:                  "not valid JSON",
		`{"op":"delete","path":"/a"} x`:               "more text",
		`{"op":"delete","path":"/a"}{}`:               "more text",
		`{"op":"remove"}`:                             `unknown op "remove"`,
		`{"path":"/a"}`:                               `"op" is missing`,
		`{"op":"delete"}`:                             `delete needs "path"`,
		`{"op":"delete","Path":"/a"}`:                 `unknown key "Path"`,
		`{"op":"delete","path":"/a","data":"x"}`:      `"data" does not go with`,
		`{"op":"setData","path":"/a","data":1}`:       `"data" must be a string`,
		`{"op":"delete","path":"/a","path":"/b"}`:     "given twice",
		`{"op":"delete","session":72057594037927937}`: `"session" must be a string`,
		"{\"op\":\"delete\",\"path\":\"/\xe9\"}":      "not UTF-8",
		`{"op":"multi","ops":[{"op":"check"}]}`:       `op 1 of the multi: check needs "path"`,
	} {
		if _, err := new(txn.JSONDecoder).Decode([]byte(line), new(txn.Txn)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestParseZxid(t *testing.T) {
	for s, want := range map[string]txn.Zxid{"0x1f": 31, "  0X1F\r\n": 31, "31": 31, "1F": 31, "010": 10, "4294967297": 0x100000001} {
		if got, err := txn.ParseZxid(s); got != want || err != nil {
			t.Errorf("%q: got %s, %v", s, got, err)
		}
	}
	for _, s := range []string{"", "0x", "-1", "1_000", "log.1", "0x10000000000000000"} {
		if got, err := txn.ParseZxid(s); err == nil {
			t.Errorf("%q: got %s", s, got)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(realCreate)
	f.Add((&txn.Txn{Op: txn.Op{Type: txn.Multi, Ops: []txn.Op{{Type: txn.Error}, {Type: txn.Delete}}}}).Append(nil))
	f.Fuzz(func(t *testing.T, payload []byte) { checkRoundTrips(t, payload) })
}

func FuzzJSONLine(f *testing.F) {
	f.Add(`{"zxid":"0x1","op":"multi","ops":[{"op":"create","path":"/a","acl":[{"scheme":"a","id":"b","perms":1}]}]}`)
	f.Add(`{"zxid":1,"time":"2027-01-02T00:00:00Z","op":"closeSession","paths":["/a"],"digest":"0x1"}`)
	f.Fuzz(func(t *testing.T, line string) {
		var record txn.Txn
		if _, err := new(txn.JSONDecoder).Decode([]byte(line), &record); err == nil {
			checkRoundTrips(t, record.Append(nil))
		}
	})
}

func ExampleTxn_Decode() {
	var t txn.Txn
	if err := t.Decode(realCreate); err != nil {
		fmt.Println(err)
	}
	fmt.Printf("%s %s %s %q\n", t.Zxid, t.Type, t.Path, t.Data)
	// Output: 0x2 create /a "hi"
}
