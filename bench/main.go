package main

import (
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
	engine := flag.Bool("own-engine", false, "use the Docker Engine at DOCKER_HOST, and start none")
	flag.Parse()
	picked, err := pick(flag.Args())
	if err != nil {
		return err
	}
	if *list {
		for _, c := range picked {
			fmt.Printf("%-20s %s, against %s\n", c.name, c.what, c.peer)
		}
		return nil
	}
	if !*engine && slices.ContainsFunc(picked, func(c benchCase) bool { return c.needsDocker }) {
		return restartWithDocker()
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s, err := newStage(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	fmt.Print(tableHead)
	for _, c := range picked {
		if *runs > 0 {
			c.turns = *runs
		}
		if _, outside := lab.ClusterRegistry(); c.needsCluster && outside != nil {
			row, err := s.rowFromCluster(c)
			if err != nil {
				return err
			}
			fmt.Println(row)
			continue
		}
		ours, theirs, err := c.measure(s)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Println(c.row(ours, theirs))
	}
	return nil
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
