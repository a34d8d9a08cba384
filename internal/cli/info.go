package cli

import (
	"github.com/spf13/cobra"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/render"
	"github.com/zklog/zklog/internal/survey"
)

func (a *app) info() *cobra.Command {
	return &cobra.Command{
		Use:        "info PATH",
		SuggestFor: []string{"list", "ls"},
		Short:      "List the files and what they cover",
		Long: `List each log and snapshot with its zxids, times, records and size, then the
epochs and the points that can be restored. A snapshot's records are its nodes,
and its zxids run from its name to the end of its fuzzy range.`,
		Example: `  zklog info /var/lib/zookeeper
  zklog info /var/lib/zookeeper --json | jq .restorable`,
		Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := a.openStreams(args)
			if err != nil {
				return err
			}
			s, err := survey.Read(cmd.Context(), dir, survey.NoLimit)
			if err != nil {
				return err
			}
			info := render.NewInfo(s)
			if err := show(a, info, func(p *render.Page) { p.Info(info) }); err != nil || !info.Damaged() {
				return err
			}
			return fault.ErrFound
		},
	}
}
