package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/stats"
)

func (a *app) stats() *cobra.Command {
	var flags filterFlags
	var options stats.Options
	var order string
	cmd := &cobra.Command{
		Use:   "stats PATH…",
		Short: "Count who writes what",
		Long: `Count transactions and their bytes by op, path and session, with the errors, the
largest records, the rate over time, and the time until the zxid counter rolls
over. Sequential names count as one path, shown with a *. It takes the filters
of dump.`,
		Example: `  zklog stats /var/lib/zookeeper
  zklog stats /var/lib/zookeeper --from 1h --depth 2 --top 5`,
		Args: takes(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Top < 1 || options.Top > stats.MaxExact || options.Depth < 0 {
				return fmt.Errorf("--top must be from 1 to %d, and --depth at least 0", stats.MaxExact)
			}
			wanted, err := a.filter(&flags)
			if err = cmp.Or(err, oneOf("--sort", &order, "bytes", "txns")); err != nil {
				return err
			}
			dir, err := a.openLogs(args)
			if err != nil {
				return err
			}
			w := &witness{app: a, dir: dir}
			options.ByTxns = order == "txns"
			report, err := stats.Collect(cmd.Context(), dir, wanted, w, options)
			if err != nil {
				return err
			}
			return w.outcome(show(a, report, func(p *render.Page) { p.Stats(report) }))
		},
	}
	flags.register(cmd)
	cmd.Flags().IntVar(&options.Top, "top", 10, "list `N` paths, sessions and records")
	cmd.Flags().IntVar(&options.Depth, "depth", 0, "group paths by their first `N` names")
	cmd.Flags().StringVar(&order, "sort", "bytes", "rank paths and sessions by `KEY`: bytes or txns")
	return cmd
}
