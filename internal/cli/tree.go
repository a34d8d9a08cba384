package cli

import (
	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/render"
)

func (a *app) tree() *cobra.Command {
	var m moment
	var depth uint16
	var order string
	cmd := &cobra.Command{
		Use:   "tree PATH [ZNODE]",
		Short: "Show the nodes at a point",
		Long: `Draw the nodes at a point, each with the number of nodes and the bytes of data
in its subtree. The state is exact, or else refused. A snapshot file as PATH is
shown as stored. With --json, each line is a node with its data, ACL and stat.`,
		Example: `  zklog tree /var/lib/zookeeper --depth 2 --sort bytes
  zklog tree /var/lib/zookeeper /brokers --before "2027-01-02 14:03" --json`,
		Args: takes(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			sorted, maxDepth := render.TreeOrder(order), -1
			if err := oneOf("--sort", &sorted, render.ByName, render.ByBytes, render.ByNodes); err != nil {
				return err
			}
			if cmd.Flags().Changed("depth") {
				maxDepth = int(depth)
			}
			top, err := a.openNode(cmd.Context(), args[0], append(args, "/")[1], m)
			if err != nil {
				return err
			} else if a.json {
				return render.TreeJSON(cmd.Context(), a.out(), top, maxDepth)
			}
			return a.style().Tree(a.out(), top, maxDepth, sorted)
		},
	}
	m.register(cmd)
	cmd.Flags().Uint16Var(&depth, "depth", 0, "go at most `N` levels down (default: all)")
	cmd.Flags().StringVar(&order, "sort", "name", "draw siblings in the order of `KEY`: name, bytes or nodes")
	return cmd
}
