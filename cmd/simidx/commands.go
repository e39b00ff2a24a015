package main

import "github.com/spf13/cobra"

// commands lists the subcommands by the heading they have in the help.
func (a *app) commands() []commandGroup {
	return []commandGroup{
		{"Find duplicates", []*cobra.Command{
			a.dedupCommand(),
			a.queryCommand(),
			a.pairsCommand(),
			a.clustersCommand(),
		}},
		{"Keep an index", []*cobra.Command{
			a.addCommand(),
			a.getCommand(),
			a.deleteCommand(),
			a.exportCommand(),
			a.statsCommand(),
			a.checkCommand(),
			a.backupCommand(),
			a.mergeCommand(),
			a.serveCommand(),
		}},
		{"Explore", []*cobra.Command{
			a.compareCommand(),
			a.analyzeCommand(),
			a.topicsCommand(),
			a.recommendCommand(),
		}},
	}
}
