// Package cli is the command line: a file for each command, which reads its
// flags, makes one call and prints the result.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/zklog/zklog/internal/fault"
	"github.com/zklog/zklog/internal/files"
	"github.com/zklog/zklog/internal/text"
)

// The exit codes.
const (
	exitOK = iota
	exitFound
	exitFailed
	exitRefused
)

// app is one run of one command.
type app struct {
	Env
	json, partial   bool
	color           string
	logDir, snapDir string
	bar             *progressBar
	noting          sync.Mutex
}

// Run carries out a command line and returns its exit code.
func Run(ctx context.Context, env Env, args []string) int {
	a := &app{Env: env}
	root := a.root()
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	a.bar.stop()
	return a.exit(err)
}

// Commands returns the tree of commands, for generating their documentation.
func Commands() *cobra.Command { return new(app).root() }

func (a *app) exit(err error) int {
	switch {
	case err == nil || isClosedPipe(err):
		return exitOK
	case errors.Is(err, fault.ErrFound):
		return exitFound
	}
	message := strings.ReplaceAll(files.Advise(err).Error(), context.Canceled.Error(), "interrupted")
	_, _ = a.Stderr.Write(append(text.AppendSafe([]byte("zklog: "), []byte(strings.TrimSpace(message)), "\n\t"), '\n'))
	if _, refused := errors.AsType[*fault.Refusal](err); refused {
		return exitRefused
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "zklog",
		Short: "Inspect and repair ZooKeeper's transaction logs and snapshots",
		Long: `zklog says what is wrong with a ZooKeeper data directory, whether a server will
start on it with all its data, and who changed what. It fixes what can be fixed.

PATH is version-2, its parent, a folder of copied files, a zoo.cfg, or one file.
A POINT is a zxid (0x1f, or decimal 31), a time (2027-01-02 15:04:05, 15:04, or
RFC 3339), or an age (10m).

Exit codes: 0 done, 1 damage or a difference found, 2 could not do it,
3 refused as unsafe, with nothing changed.`,
		Example: `  zklog verify /var/lib/zookeeper
  zklog dump /var/lib/zookeeper --path /brokers --tail 20
  zklog repair /etc/zookeeper/conf/zoo.cfg --dry-run`,
		Version: a.Version, SilenceErrors: true, SilenceUsage: true, DisableAutoGenTag: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SetContext(a.showProgress(cmd.Context()))
			return oneOf("--color", &a.color, "auto", "always", "never")
		},
	}
	root.SetIn(a.Stdin)
	root.SetOut(a.Stdout)
	root.SetErr(a.Stderr)
	root.SetVersionTemplate("zklog {{.Version}}\n")
	root.SetFlagErrorFunc(suggestFlag)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsagesWrapped 80"))
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.StringVar(&a.color, "color", "auto", "use colour `WHEN`: auto, always or never")
	flags.StringVar(&a.snapDir, "snap-dir", "", "the `DIR` with the snapshots, in a split layout")
	flags.StringVar(&a.logDir, "log-dir", "", "the `DIR` with the logs, in a split layout")
	flags.BoolVar(&a.partial, "partial", false, "go on with half of a split layout")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Inspect:", []*cobra.Command{a.dump(), a.verify(), a.lastZxid(), a.info(), a.stats(), a.tree(), a.get(), a.sessions(), a.diff()}},
		{"Change:", []*cobra.Command{a.append(), a.roll(), a.truncate(), a.repair(), a.restore(), a.purge(), a.undo()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}

// takes checks the number of arguments; most is negative for no limit.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		problem := "an argument is missing"
		if most >= 0 && len(args) > most {
			problem = fmt.Sprintf("the argument %q is one too many", args[most])
		} else if len(args) >= least {
			return nil
		}
		return fmt.Errorf("%s; usage: zklog %s (see `zklog %s --help`)", problem, cmd.Use, cmd.Name())
	}
}

// oneOf checks a flag's value, and puts it in lower case.
func oneOf[T ~string](flag string, value *T, choices ...T) error {
	if lower := T(strings.ToLower(strings.TrimSpace(string(*value)))); slices.Contains(choices, lower) {
		*value = lower
		return nil
	}
	return fmt.Errorf("%s %q is none of %v", flag, *value, choices)
}

func suggestFlag(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		typed := strings.ToLower(cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()))
		// Cobra measures likeness only among commands, so the flags pose as some.
		likeness := &cobra.Command{SuggestionsMinimumDistance: min(len(typed)/3+1, 2)}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			likeness.AddCommand(&cobra.Command{Use: flag.Name, Run: func(*cobra.Command, []string) {}})
		})
		if similar := likeness.SuggestionsFor(typed); len(similar) > 0 {
			return fmt.Errorf("%w; did you mean --%s?", err, strings.Join(similar, " or --"))
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}
