// Command bench builds sandbar and times it beside its baselines, in one run, so
// that every result is a ratio that other machines can reproduce.
//
//	go run ./bench [-only REGEXP] [-runs N]
//	go run ./bench serve PROVIDER --listen ADDR
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

// groups are the sets of rows, by name. Each file adds its own.
var groups = map[string]func(*lab){}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command := measureAll
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		command = serve
	}
	err := command(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func measureAll(ctx context.Context) error {
	only := flag.String("only", "", "run only the groups whose name matches this `regexp`")
	runs := flag.Int("runs", 9, "take the median of this many runs of quick work")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(groups))
	chosen := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !wanted.MatchString(name) })
	if len(chosen) == 0 || flag.NArg() > 0 {
		return fmt.Errorf("choose groups with -only, from %v", names)
	}
	root, err := os.MkdirTemp("", "sandbar-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)

	var failed []string
	shared := &fixtures{root: root, made: map[string]string{}}
	for _, name := range chosen {
		fmt.Printf("\n### %s\n\n%s", name, tableHead)
		if err := runGroup(&lab{ctx: ctx, runs: *runs, fixtures: shared}, groups[name]); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", name, err)
			failed = append(failed, name)
		}
	}
	if len(failed) > 0 {
		return fmt.Errorf("could not finish %v", failed)
	}
	return nil
}
