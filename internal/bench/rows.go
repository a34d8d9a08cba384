//go:build linux

package main

// row is one line of a table. In its commands DIR is the workload, OUT a path
// that does not exist before each run, JSON the workload's dump, and PEER the
// small workload, with which the others share their history.
type row struct {
	workload string
	// command is zklog's arguments, or a helper's if it starts with a capital.
	command string
	// peer is a job of Peer.java, or empty where ZooKeeper has nothing like it.
	peer   string
	target float64
	under  condition
	// exit is the exit code that shows that zklog did the job.
	exit int
}

// condition is what a row changes about the runs of both sides.
type condition string

const (
	oneCore   condition = "one core"
	coldCache condition = "cold cache"
	capped    condition = "memory cap"
	piped     condition = "from a pipe"
	// onCopy makes OUT a copy of DIR before each run.
	onCopy condition = "on a copy"
)

// peerNames are the jobs of Peer.java in words.
var peerNames = map[string]string{
	"read": "read loop", "copy": "read, append", "toolkit": "TxnLogToolkit", "restamp": "TxnLogToolkit -r", "last": "getLastLoggedZxid",
	"truncate": "truncateLog", "formatter": "SnapshotFormatter", "restore": "restore", "save": "restore, save",
}

type table struct {
	title string
	rows  []row
}

func tables() []table {
	const read, toolkit, restore, quick = "read DIR", "toolkit DIR", "restore DIR", "verify DIR --quick"
	var shapes []row
	for _, workload := range []string{"one-4gb-log", "10000-logs", "real-zeros", "1mb-values", "binary", "non-ascii", "big-multis", "big-closes"} {
		printer := toolkit
		if workload == "one-4gb-log" {
			printer = read // TxnLogToolkit takes minutes
		}
		shapes = append(shapes,
			row{workload: workload, command: quick, peer: read}, row{workload: workload, command: "verify DIR", peer: restore},
			row{workload: workload, command: "dump DIR", peer: printer}, row{workload: workload, command: "dump DIR --json", peer: printer},
			row{workload: workload, command: "stats DIR", peer: read})
	}
	var tiny []row
	for _, command := range []string{
		"verify DIR", "dump DIR", "info DIR", "stats DIR", "tree DIR", "get DIR /probe", "sessions DIR", "diff DIR DIR",
		"truncate DIR --zxid 0x14 -n", "repair DIR -n", "restore DIR --out OUT -n", "purge DIR -n", "roll DIR -n", "undo DIR --list",
	} {
		tiny = append(tiny, row{workload: "tiny", command: command})
	}
	return []table{
		{"Targets", []row{
			{workload: "small", command: quick, peer: read, target: 25},
			{workload: "large", command: quick, peer: read, target: 12},
			{workload: "small", command: "dump DIR", peer: toolkit, target: 40},
			{workload: "small", command: "dump DIR --json", peer: toolkit, target: 40},
			{workload: "large", command: "dump DIR", peer: toolkit, target: 6},
			{workload: "large", command: "dump DIR --json", peer: toolkit, target: 6},
			{workload: "small", command: "dump DIR --path /app/service-7", peer: read, target: 10},
			{workload: "small", command: "stats DIR", peer: read, target: 10},
			{workload: "tiny", command: "last-zxid DIR", peer: "last DIR", target: 15},
			{workload: "small", command: "last-zxid DIR", peer: "last DIR", target: 15},
			{workload: "small", command: "verify DIR", peer: restore, target: 8},
			{workload: "tree", command: "get DIR /probe", peer: restore, target: 5},
			{workload: "tree", command: "tree DIR --json", peer: "formatter DIR", target: 15},
			{workload: "small", command: "append OUT --input JSON", peer: "copy DIR OUT", target: 2},
		}},
		{"The other commands, and the library", []row{
			{workload: "small", command: "Iterator DIR", peer: read},
			{workload: "large", command: "Iterator DIR", peer: read},
			{workload: "small", command: "Appender DIR OUT", peer: "copy DIR OUT"},
			{workload: "small", command: "dump DIR --format toolkit", peer: toolkit},
			{workload: "small", command: "dump DIR --grep node-777", peer: read},
			{workload: "small", command: "dump DIR --glob /app/*/item-ff*", peer: read},
			{workload: "small", command: "dump DIR --tail 10", peer: read},
			{workload: "small", command: "info DIR", peer: read},
			{workload: "tree", command: "verify DIR", peer: restore},
			{workload: "tree", command: "tree DIR", peer: "formatter DIR"},
			{workload: "tree", command: "tree DIR --depth 2 --sort bytes", peer: restore},
			{workload: "tree", command: "sessions DIR", peer: restore},
			{workload: "tree", command: "restore DIR --out OUT", peer: "save DIR OUT"},
			{workload: "tree", command: "append OUT set /probe new", peer: "restore OUT", under: onCopy},
			{workload: "small", command: "truncate OUT --zxid 0x2c0000", peer: "truncate OUT 0x2c0000", under: onCopy},
			{workload: "one-flip", command: "repair OUT", peer: "restamp OUT", under: onCopy},
			{workload: "tree", command: "diff DIR --from 0xfa000", exit: 1},
			{workload: "small", command: "diff DIR DIR"},
			{workload: "small", command: "purge DIR -n"},
		}},
		{"Shapes of log", append(shapes,
			row{workload: "riddled", command: quick, exit: 1}, row{workload: "riddled", command: "dump DIR", exit: 1},
			row{workload: "riddled", command: "repair DIR -n", exit: 3}, row{workload: "riddled", command: "repair DIR -n --from PEER"},
			row{workload: "noise", command: quick, exit: 1}, row{workload: "noise", command: "repair DIR -n", exit: 3})},
		{"Shapes of snapshot", []row{
			{workload: "tree-gz", command: "get DIR /probe", peer: restore},
			{workload: "tree-snappy", command: "get DIR /probe", peer: restore},
			{workload: "tree-10x", command: "get DIR /probe", peer: restore},
			{workload: "tree-10x", command: "tree DIR --json"},
			{workload: "tree-10x", command: quick},
		}},
		{"Conditions", []row{
			{workload: "small", command: quick, peer: read, under: oneCore},
			{workload: "small", command: "dump DIR --json", peer: toolkit, under: oneCore},
			{workload: "small", command: "verify DIR", peer: restore, under: oneCore},
			{workload: "small", command: quick, peer: read, under: coldCache},
			{workload: "tree", command: "get DIR /probe", peer: restore, under: coldCache},
			{workload: "one-4gb-log", command: "verify - --quick", under: piped},
			{workload: "one-4gb-log", command: "dump - --json", under: piped},
			{workload: "one-4gb-log", command: "stats DIR", under: capped},
			{workload: "small", command: "verify DIR", under: capped},
		}},
		{"A tiny directory", tiny},
	}
}
