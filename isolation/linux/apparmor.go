package linux

import (
	_ "embed"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

//go:embed cap.apparmor
var appArmorProfile string

// AppArmorProfile lets the program at an absolute path make sandboxes on Ubuntu.
func AppArmorProfile(program string) (string, error) {
	if strings.ContainsAny(program, "\"\\*?[]{}^@\n") {
		return "", fault.New(fault.Unsupported, "AppArmor would read %q as a pattern", program).WithHint("copy cap to /usr/local/bin, and run it from there")
	}
	return strings.Replace(appArmorProfile, "/usr/local/bin/cap", program, 1), nil
}
