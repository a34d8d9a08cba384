package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/verify"
	"github.com/zklog/zklog/pkg/datadir"
)

// serverFlags describe the server that will run on a directory.
type serverFlags struct {
	version     string
	definitions []string
}

func (f *serverFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.version, "server-version", verify.NewestVersion, "the `RELEASE` whose behaviour to predict")
	cmd.Flags().StringArrayVarP(&f.definitions, "define", "D", nil, "a server setting as `KEY=VALUE`, such as jute.maxbuffer=4194304")
}

func (a *app) server(f *serverFlags, dir *datadir.Dir) (*verify.Server, error) {
	server, err := verify.NewServer(f.version, dir.Config, f.definitions)
	if err == nil && len(server.Ignored) > 0 {
		a.note("-D %s has no known effect on start-up, and is ignored", strings.Join(server.Ignored, ", "))
	}
	return server, err
}

func (a *app) verify() *cobra.Command {
	var options verify.Options
	var server serverFlags
	cmd := &cobra.Command{
		Use:        "verify PATH…",
		SuggestFor: []string{"check", "fsck"},
		Short:      "Check every byte, and say whether a server will start with all its data",
		Long: `Check every byte of every file, replay what a server would, and compare digests.
Each finding comes with the command that fixes it. The verdict says whether a
server starts, starts but silently loses data, or fails, and with which message.

It exits 1 on an error, or on a verdict other than ok. It is safe to run beside
a live server.`,
		Example: `  zklog verify /var/lib/zookeeper
  zklog verify zoo.cfg --server-version 3.8.4 -D jute.maxbuffer=4194304
  zklog verify backup --strict --json | jq .startup`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.openStreams(args)
			if err != nil {
				return err
			}
			if options.Server, err = a.server(&server, dir); err != nil {
				return err
			}
			options.Partial = a.partial
			report, err := verify.Run(cmd.Context(), dir, options)
			if err != nil {
				return err
			}
			if err := show(a, report, func(p *render.Page) { p.Report(report) }); err != nil || report.OK {
				return err
			}
			return fault.ErrFound
		},
	}
	server.register(cmd)
	cmd.Flags().BoolVar(&options.Quick, "quick", false, "leave out the replay and the verdict")
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "exit 1 on a warning too")
	return cmd
}
