package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"time"
)

func bundleCases() []benchCase {
	return []benchCase{{
		name: "log-bundle", what: "`cap receipts verify` of a bundle of 1,000,000 receipts, under 100 MB resident", peer: "`sha256sum` of it",
		target: 3, turns: 3, want: "verified",
		sides: func(s *stage) (side, side) {
			home, bundle := s.homeWithReceipts(largeLog), s.path("log.bundle")
			s.keep(s.capIn(home, "receipts", "export", "--out", bundle).run())
			key := s.keep(s.capIn(home, "receipts", "key").run())
			args := []string{"receipts", "verify", bundle, "--key", key, "--output", "json"}
			s.check(s.staysSmall(args))
			sum := s.command("sha256sum", bundle)
			return verifying(s.capIn(s.path("no-home"), args...)), sum.printing(s.keep(sum.run()))
		},
	}}
}

// verifying prints "verified" only if the whole log was.
func verifying(verify side) side {
	return side{run: func() (string, error) {
		var answer struct{ Files [1]struct{ Records int } }
		stdout, err := verify.run()
		if err = cmp.Or(err, json.Unmarshal([]byte(stdout), &answer)); answer.Files[0].Records < largeLog {
			return stdout, err
		}
		return "verified", err
	}}
}

// staysSmall reads cap's peak from /proc as it runs. The peak that wait reports
// would be this process's, which a child inherits.
func (s *stage) staysSmall(args []string) error {
	cmd := exec.CommandContext(s.ctx, s.cap, args...)
	cmd.Env = s.env
	if err := cmd.Start(); err != nil {
		return err
	}
	var kibibytes int
	for alive := true; alive; time.Sleep(10 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		var peak string
		if _, peak, alive = strings.Cut(string(status), "VmHWM:"); alive {
			_, _ = fmt.Sscan(peak, &kibibytes)
		}
	}
	megabytes := kibibytes * 1024 / 1e6
	log.Printf("verifying the bundle peaks at %d MB resident", megabytes)
	if err := cmd.Wait(); err != nil || megabytes == 0 || megabytes >= 100 {
		return cmp.Or(err, fmt.Errorf("the peak is %d MB", megabytes))
	}
	return nil
}
