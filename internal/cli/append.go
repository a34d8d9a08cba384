package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/ingest"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/text"
	"github.com/zklog/zklog/pkg/datadir"
	"github.com/zklog/zklog/pkg/txn"
	"github.com/zklog/zklog/pkg/txnlog"
)

type appendFlags struct {
	serverFlags
	input              optional
	prealloc           string
	snapCount          int
	dbid               *int64
	allowGap, ensemble bool
}

func (a *app) append() *cobra.Command {
	var flags appendFlags
	var dbid int64
	cmd := &cobra.Command{
		Use:   "append PATH [create|set|delete ZNODE [DATA]]",
		Short: "Write transactions to the log of a stopped server",
		Long: `Write the JSON lines on standard input, or the one request on the command line.

A line with a zxid is a record, and is written exactly as given. A line without
one is a request: it is checked against the tree as a server would, and its
zxid, time, versions and digest are filled in. After a bad line the directory is
as it was before. A new PATH gets a version-2.`,
		Example: `  zklog append /var/lib/zookeeper set /app/config 'mode=safe'
  echo '{"op":"create","path":"/a","data":"x"}' | zklog append new-dir
  zklog dump old-dir --json | zklog append copy`,
		Args: takes(1, 4),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("dbid") {
				flags.dbid = &dbid
			}
			feed, err := a.feed(args[1:], flags.input)
			if err != nil {
				return err
			}
			ctx, release := a.Interruptible(cmd.Context())
			defer release()
			return a.runAppend(ctx, args[0], &flags, feed)
		},
	}
	flags.register(cmd)
	flags.input.register(cmd, "input", "read this `FILE` instead of standard input")
	cmd.Flags().StringVar(&flags.prealloc, "prealloc", "64MB", "the `SIZE` by which a log grows, or 0")
	cmd.Flags().IntVar(&flags.snapCount, "snap-count", txnlog.DefaultSnapCount, "start a new log after half of `N` to N transactions")
	cmd.Flags().Int64Var(&dbid, "dbid", 0, "the `ID` in a new log's header (default: that of the newest log)")
	cmd.Flags().BoolVar(&flags.allowGap, "allow-gap", false, "let a record's zxid jump forward")
	cmd.Flags().BoolVar(&flags.ensemble, "ensemble", false, "append to an ensemble member, and raise its epoch files as needed")
	return cmd
}

// feed returns the function that gives the user's input to a Writer.
func (a *app) feed(words []string, input optional) (func(context.Context, *ingest.Writer) error, error) {
	if len(words) == 0 {
		return func(ctx context.Context, w *ingest.Writer) error {
			name, source := "standard input", io.NopCloser(a.Stdin)
			if input.set && input.text != datadir.Stdin {
				file, err := os.Open(input.text)
				if err != nil {
					return err
				}
				name, source = input.text, file
			} else if terminal, ok := a.Stdin.(io.Writer); ok && a.Width(terminal) > 0 {
				a.bar.stop()
				a.note("reading JSON lines from the terminal; end with Ctrl-D, or give up with Ctrl-C")
			}
			defer source.Close()
			return w.Lines(ctx, name, source)
		}, nil
	}
	types := map[string]txn.Type{"create": txn.Create, "set": txn.SetData, "setdata": txn.SetData, "delete": txn.Delete}
	request := &txn.Txn{Time: a.Now().UnixMilli(), Op: txn.Op{Type: types[strings.ToLower(words[0])], Version: -1, ACL: txn.WorldACL(31)}}
	if input.set || request.Type == 0 || len(words) < 2 || request.Type == txn.SetData && len(words) < 3 || request.Type == txn.Delete && len(words) > 2 {
		return nil, errors.New("after PATH give `create ZNODE [DATA]`, `set ZNODE DATA` or `delete ZNODE`; or give JSON lines, on standard input or with --input FILE")
	}
	if request.Path = []byte(words[1]); len(words) > 2 {
		request.Data = []byte(words[2])
	}
	return func(ctx context.Context, w *ingest.Writer) error { return w.Request(ctx, request) }, nil
}

// parseSize takes KB and MB for KiB and MiB, as ZooKeeper does.
func parseSize(typed string) (int64, error) {
	word := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(typed)), "b"), "i")
	if strings.HasSuffix(word, "k") || strings.HasSuffix(word, "m") || strings.HasSuffix(word, "g") {
		word += "ib"
	}
	size, err := humanize.ParseBytes(word)
	if err != nil || size%humanize.KiByte != 0 || size > humanize.TiByte {
		return 0, fmt.Errorf("--prealloc %q is not a whole number of KB; write it as 64KB or 64MB, or 0 for no padding", typed)
	}
	return int64(size), nil
}

func (a *app) openAppender(ctx context.Context, path string, flags *appendFlags) (*ingest.Writer, error) {
	prealloc, err := parseSize(flags.prealloc)
	if err != nil {
		return nil, err
	} else if flags.snapCount < 2 {
		return nil, errors.New("--snap-count must be at least 2")
	}
	dir, err := a.openToChange(path, true)
	if err != nil {
		return nil, err
	}
	server, err := a.server(&flags.serverFlags, dir)
	if err = cmp.Or(err, a.needBoth(dir, datadir.Log)); err != nil {
		return nil, err
	} else if len(dir.Epochs) > 0 && !flags.ensemble {
		return nil, fault.Refuse("%s has epoch files, so it is an ensemble member's, and appending to one member forks it for good; "+
			"if every member is stopped and will get this same directory, add --ensemble", dir.SnapDir)
	}
	appender, err := txnlog.OpenAppender(ctx, dir)
	if err != nil {
		return nil, err
	}
	if appender.Prealloc, appender.SnapCount, appender.AllowGap = prealloc, flags.snapCount, flags.allowGap; flags.dbid != nil {
		appender.DBID = *flags.dbid
	}
	return ingest.NewWriter(appender, server, a.Now, func(message string) { a.note("%s", message) }), nil
}

func (a *app) runAppend(ctx context.Context, path string, flags *appendFlags, feed func(context.Context, *ingest.Writer) error) error {
	w, err := a.openAppender(ctx, path, flags)
	if err != nil {
		return err
	}
	var result ingest.Result
	if err = feed(ctx, w); err == nil {
		result, err = w.Finish()
	}
	if err != nil {
		if failure := w.Appender.Abort(); failure != nil {
			return fmt.Errorf("%w; taking the new records back failed too: %w", err, failure)
		}
		return fmt.Errorf("nothing was appended: %w", err)
	}
	if len(w.Appender.Dir().Epochs) > 0 && result.Txns > 0 {
		a.note("every member of the ensemble must get this same directory before any of them starts")
	}
	return show(a, result, func(p *render.Page) {
		p.Line("Appended %s; the last zxid is %s.", text.Count(result.Txns, "transaction"), result.LastZxid)
	})
}
