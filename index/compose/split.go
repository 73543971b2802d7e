package compose

import (
	"regexp"
	"strings"
	"sync"

	"github.com/capbroker/capbroker/fault"
)

// MostSteps bounds a chain.
const MostSteps = 32

// joints matches quoted text too, so that a "then" inside it is passed over.
var joints = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)("[^"]*"|\B'[^']*'\B)|(?:^|[\s,;.])(?:and\s+)?(?:then(?:$|[\s,:]+))+|-+>|=>|→|⇒`)
})

// Split cuts an intent into its steps, at each "then" or arrow.
func Split(intent string) ([]string, error) {
	var steps []string
	start := 0
	for _, at := range append(joints().FindAllStringSubmatchIndex(intent, -1), []int{len(intent), len(intent), -1}) {
		if quoted := at[2] >= 0; quoted {
			continue
		}
		step := strings.Trim(intent[start:at[0]], " \t\r\n,;.")
		if step == "" {
			return nil, fault.New(fault.Usage, "step %d of the intent is empty", len(steps)+1).
				WithHint(`write it as in "normalize text then slugify text"`)
		}
		if steps, start = append(steps, step), at[1]; len(steps) > MostSteps {
			return nil, fault.New(fault.TooLarge, "the intent has over %d steps", MostSteps).WithHint("write a workflow")
		}
	}
	return steps, nil
}
