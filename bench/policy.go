package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/capbroker/capbroker/internal/policy"
)

// echoUnderRules is capEcho in a home of its own, whose policy has that many rules.
func (s *stage) echoUnderRules(count int) side {
	var rules strings.Builder
	rules.WriteString(policy.Default)
	for i := strings.Count(policy.Default, "@id"); i < count; i++ {
		fmt.Fprintf(&rules, `forbid (principal, action == Action::"run", resource is Package) when { resource.name like "banned-%d*" && resource.provenance != "verified" };`+"\n", i)
	}
	home := s.folder(fmt.Sprint("home-", count))
	s.check(os.WriteFile(home+"/"+policy.FileName, []byte(rules.String()), 0o600))
	return s.command("env", "CAP_HOME="+home, s.cap, "run", "oci:"+s.busybox(), "--approve", "--", "echo", greeting)
}
