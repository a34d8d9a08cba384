package cli

import (
	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/render"
)

func (a *app) sessions() *cobra.Command {
	var m moment
	cmd := &cobra.Command{
		Use:   "sessions PATH",
		Short: "List the sessions and their ephemerals at a point",
		Long: `List each open session with its timeout, the server that issued it, and its
ephemeral nodes. Ephemerals whose session is not open are shown as orphans.`,
		Example: `  zklog sessions /var/lib/zookeeper
  zklog sessions /var/lib/zookeeper --at 10m --json`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.open(args[0])
			if err != nil {
				return err
			}
			state, err := a.stateOf(cmd.Context(), dir, m)
			if err != nil {
				return err
			}
			sessions := state.Tree.Sessions()
			if a.json {
				return render.SessionsJSON(a.out(), sessions)
			}
			return show(a, sessions, func(p *render.Page) { p.Sessions(sessions) })
		},
	}
	m.register(cmd)
	return cmd
}
