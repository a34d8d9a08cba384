package cli

import (
	"bytes"

	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/text"
)

func (a *app) get() *cobra.Command {
	var m moment
	cmd := &cobra.Command{
		Use:        "get PATH ZNODE",
		SuggestFor: []string{"cat"},
		Short:      "Print a node's data at a point",
		Long: `Print a node's data at a point: its very bytes into a pipe or a file, and with
control codes spelled out on a terminal. With --json it adds the ACL and stat.`,
		Example: `  zklog get /var/lib/zookeeper /app/config
  zklog get /var/lib/zookeeper /app/config --before 0x1f > old-config`,
		Args: takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			n, err := a.openNode(cmd.Context(), args[0], args[1], m)
			if err != nil {
				return err
			}
			data := n.Data()
			if a.json {
				data = append(new(render.NodeEncoder).Append(nil, n), '\n')
			} else if a.Width(a.Stdout) > 0 && len(data) > 0 {
				data = append(text.AppendSafe(nil, bytes.TrimSuffix(data, []byte("\n")), "\n\t"), '\n')
			}
			_, err = a.out().Write(data)
			return err
		},
	}
	m.register(cmd)
	return cmd
}
