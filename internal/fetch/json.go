package fetch

import "github.com/capbroker/capbroker/fault"

const (
	// MaxElements is more descriptors than fit in the largest manifest.
	MaxElements = 32_768
	maxNesting  = 100
)

// CheckJSON comes before decoding, in which an array's element of two bytes can
// become a struct of hundreds. It leaves syntax to the decoder.
func CheckJSON(text []byte, maxElements int) error {
	var open []byte
	for i, elements := 0, 0; i < len(text); i++ {
		switch c := text[i]; c {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case ']', '}':
			open = open[:max(len(open)-1, 0)]
		case '[', '{':
			if open = append(open, c); len(open) > maxNesting {
				return fault.New(fault.TooLarge, "its JSON is nested more than %d deep", maxNesting)
			}
			fallthrough
		case ',':
			if len(open) > 0 && open[len(open)-1] == '[' {
				elements++
			}
			if elements > maxElements {
				return fault.New(fault.TooLarge, "its JSON has more than %d array elements", maxElements)
			}
		}
	}
	return nil
}
