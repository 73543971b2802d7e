package conformance

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capbroker/capbroker/fault"
)

// rule is one row of a suite's table.
type rule struct {
	id, says, fix string
	check         func(v *verdict)
}

// verdict collects the result of one check. As with a Go test, whatever settles
// it also ends the check, so only a check that reaches its end passes.
type verdict struct {
	status Status
	detail string
}

func (v *verdict) notef(format string, args ...any) {
	const longest = 1000
	v.detail = fmt.Sprintf("%.*s", longest, fmt.Sprintf(format, args...))
}

func (v *verdict) settle(status Status, format string, args ...any) {
	v.status = status
	v.notef(format, args...)
	runtime.Goexit()
}

// require fails the check unless it holds.
func (v *verdict) require(holds bool, format string, args ...any) {
	if !holds {
		v.settle(Failed, format, args...)
	}
}

// needs gives the check up if something that it depends on went wrong.
func (v *verdict) needs(what string, err error) {
	if err != nil {
		v.settle(NotRun, "%s: %s", what, explain(err))
	}
}

func explain(err error) string {
	if hint := fault.From(err).Hint; hint != "" {
		return fmt.Sprintf("%v (%s)", err, hint)
	}
	return err.Error()
}

// runTable runs the stages in turn, and the rules of each at once. If only is set,
// it runs just those that it names, by id or by group.
func runTable(suite, subject string, only []string, stages ...[]rule) *Report {
	report := &Report{Suite: suite, Subject: subject}
	matches := func(r rule, name string) bool { return strings.HasPrefix(r.id+".", name+".") }
	for _, name := range only {
		if !slices.ContainsFunc(slices.Concat(stages...), func(r rule) bool { return matches(r, name) }) {
			report.Checks = append(report.Checks, Check{
				ID: oneLine(name), Rule: "A check that was asked for exists.", Status: NotRun, Detail: "no check or group has this name",
			})
		}
	}
	for _, rules := range stages {
		asked := slices.DeleteFunc(rules, func(r rule) bool {
			return len(only) > 0 && !slices.ContainsFunc(only, func(name string) bool { return matches(r, name) })
		})
		report.Checks, report.LeftOut = append(report.Checks, runAtOnce(asked)...), report.LeftOut+len(rules)-len(asked)
	}
	report.Passed = report.count(Passed) > 0 && report.count(Failed)+report.count(NotRun) == 0
	report.Complete = report.count(Untested)+report.count(NotRun)+report.LeftOut == 0
	return report
}

func runAtOnce(rules []rule) []Check {
	checks := make([]Check, len(rules))
	var running sync.WaitGroup
	for i, r := range rules {
		running.Go(func() {
			v, began := verdict{status: NotRun}, time.Now()
			defer func() {
				checks[i] = Check{ID: r.id, Rule: r.says, Fix: r.fix, Status: v.status, Detail: v.detail, Millis: time.Since(began).Milliseconds()}
			}()
			r.check(&v)
			v.status = Passed
		})
	}
	running.Wait()
	return checks
}

// errHung and errPanicked are how a subject can fail to return at all.
var (
	errHung     = errors.New("it did not return")
	errPanicked = errors.New("it panicked")
)

// within calls the subject, and gives up on it if it panics or takes too long.
func within[R any](ctx context.Context, patience time.Duration, call func(context.Context) (R, error)) (R, error) {
	type returned struct {
		result R
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan returned, 1)
	go func() {
		var r returned
		defer func() {
			if cause := recover(); cause != nil {
				r.err = fmt.Errorf("%w: %v", errPanicked, cause)
			}
			done <- r
		}()
		r.result, r.err = call(ctx)
	}()
	select {
	case r := <-done:
		return r.result, r.err
	case <-time.After(patience):
	}
	// One that honours cancellation gets a moment to tidy up.
	cancel()
	select {
	case <-done:
	case <-time.After(min(patience, 5*time.Second)):
	}
	return *new(R), fmt.Errorf("%w within %s", errHung, patience)
}
