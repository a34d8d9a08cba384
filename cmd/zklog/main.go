// Command zklog inspects and repairs ZooKeeper's transaction logs and snapshots.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/zklog/zklog/internal/cli"
)

// version is set when a release is built.
var version string

func main() {
	putOffFirstCollection()
	os.Exit(cli.Run(context.Background(), cli.Process(version), os.Args[1:]))
}

// putOffFirstCollection lets the heap reach 20 MB instead of 4. A scan needs
// less, and a collection that competes with it for the cores slows it by a tenth.
func putOffFirstCollection() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(500)
		runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
