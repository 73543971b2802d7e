package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/capbroker/capbroker/e2e/lab"
)

func main() {
	log.SetFlags(0)
	if err := bench(); err != nil {
		log.Fatal("bench: ", err)
	}
}

func bench() error {
	list := flag.Bool("list", false, "list the cases and run none")
	runs := flag.Int("runs", 0, "timed turns for each side (default: the case's own number)")
	targets := flag.Bool("targets", false, "take only the cases that have a target")
	engine := flag.Bool("own-engine", false, "use the Docker Engine at DOCKER_HOST, and start none")
	floor := flag.Bool("floor", false, "be the server of the served-floor cases")
	listen := flag.String("listen", "", "the HTTP address for -floor")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *floor {
		return serveFloor(ctx, *listen)
	}
	picked, err := pick(flag.Args())
	if err != nil {
		return err
	}
	picked = slices.DeleteFunc(picked, func(c benchCase) bool { return *targets && c.target == 0 })
	if *list {
		for _, c := range picked {
			fmt.Printf("%-36s %s, against %s\n", c.name, c.what, c.peer)
		}
		return nil
	}
	if !*engine && slices.ContainsFunc(picked, func(c benchCase) bool { return c.needsDocker }) {
		return restartWithDocker()
	}

	s, err := newStage(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	fmt.Print(tableHead)
	var swept sweep
	failed := 0
	for _, c := range picked {
		c.turns = cmp.Or(*runs, c.turns)
		if err := s.report(c, &swept); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			log.Printf("%s: %v", c.name, err)
			failed, s.err = failed+1, nil
		}
	}
	if fmt.Print(swept); failed > 0 {
		return fmt.Errorf("%d cases failed", failed)
	}
	return nil
}

// report prints a case's row, or adds its cell to the sweep.
func (s *stage) report(c benchCase, swept *sweep) error {
	if _, outside := lab.ClusterRegistry(); c.needsCluster && outside != nil {
		row, err := s.rowFromCluster(c)
		if err == nil {
			fmt.Println(row)
		}
		return err
	}
	ours, theirs, err := c.measure(s)
	switch {
	case err != nil:
	case c.column != "":
		swept.add(c, ours, theirs)
	default:
		fmt.Println(c.row(ours, theirs))
	}
	return err
}

func pick(patterns []string) ([]benchCase, error) {
	if len(patterns) == 0 {
		return cases(), nil
	}
	var picked []benchCase
	for _, pattern := range patterns {
		wanted, err := regexp.Compile(pattern)
		if err != nil {
			return nil, err
		}
		matching := slices.DeleteFunc(cases(), func(c benchCase) bool { return !wanted.MatchString(c.name) })
		if len(matching) == 0 {
			return nil, fmt.Errorf("no case matches %q: flags come first, and -list names the cases", pattern)
		}
		picked = append(picked, matching...)
	}
	return picked, nil
}

func restartWithDocker() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	script := lab.Source(".ci/with-docker")
	return syscall.Exec(script, append([]string{script, self, "-own-engine"}, os.Args[1:]...), os.Environ())
}
