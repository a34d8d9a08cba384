// Command zklog inspects and repairs ZooKeeper's transaction logs and snapshots.
package main

import (
	"context"
	"os"

	"github.com/zklog/zklog/internal/cli"
)

// version is set when a release is built.
var version string

func main() { os.Exit(cli.Run(context.Background(), cli.Process(version), os.Args[1:])) }
