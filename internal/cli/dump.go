package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/dump"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/pkg/datadir"
)

type dumpFlags struct {
	filterFlags
	form        string
	limit, tail uint32
	follow      bool
}

func (a *app) dump() *cobra.Command {
	var flags dumpFlags
	cmd := &cobra.Command{
		Use:   "dump PATH…",
		Short: "Print transactions, a line each",
		Long: `Print transactions, a line each. PATH may also be several files, a gzipped log,
or - for standard input.

Each kind of filter that is given must match. A path also matches the ops inside
a multi, and the closeSession that removed a matching ephemeral. Damage is
reported on standard error; the dump goes on behind it, and exits 1.`,
		Example: `  zklog dump /var/lib/zookeeper --path /brokers --tail 20
  zklog dump /var/lib/zookeeper --from 14:00 --to 14:05
  zklog dump /var/lib/zookeeper --tail 10 -f
  zklog dump log.1 log.49 --json | jq -r .op`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			options := dump.Options{Limit: -1, Tail: -1, Follow: flags.follow}
			if cmd.Flags().Changed("limit") {
				options.Limit = int64(flags.limit)
			}
			if cmd.Flags().Changed("tail") {
				options.Tail = int64(flags.tail)
			}
			return a.runDump(cmd.Context(), args, &flags, options)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&flags.form, "format", "text", "`FORM`: text, json, or ZooKeeper's own logformatter or toolkit")
	cmd.Flags().Uint32Var(&flags.limit, "limit", 0, "stop after `N` transactions")
	cmd.Flags().Uint32Var(&flags.tail, "tail", 0, "only the last `N` transactions")
	cmd.Flags().BoolVarP(&flags.follow, "follow", "f", false, "go on printing as a server writes")
	return cmd
}

func (a *app) runDump(ctx context.Context, paths []string, flags *dumpFlags, options dump.Options) (err error) {
	form := render.Form(flags.form)
	if err := oneOf("--format", &form, render.TextForm, render.JSONForm, render.LogFormatter, render.Toolkit); err != nil {
		return err
	} else if a.json && form == render.TextForm {
		form = render.JSONForm
	} else if a.json && form != render.JSONForm {
		return errors.New("give --json or --format, not both")
	}
	if options.Filter, err = a.filter(&flags.filterFlags); err != nil {
		return err
	}
	dir, err := a.openLogs(paths)
	if err != nil {
		return err
	}
	w := &witness{app: a, dir: dir}
	if options.Observer, options.Lines = w, a.style().Lines(form); len(flags.paths)+len(flags.globs) > 0 {
		options.Lines.Wanted = options.Filter.TakesPath
	}
	if !options.Follow {
		return w.outcome(dump.Run(ctx, a.out(), dir, options))
	}
	if slices.ContainsFunc(dir.Logs, func(log datadir.File) bool { return log.Stream != nil }) {
		return errors.New("--follow needs a directory or a plain file; a pipe is read as it comes in any case")
	}
	a.bar.stop()
	ctx, release := a.Interruptible(ctx)
	defer release()
	if err = dump.Run(ctx, a.out(), dir, options); errors.Is(err, context.Canceled) {
		err = nil // that is how following ends
	}
	return w.outcome(err)
}
