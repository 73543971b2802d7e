package rank

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

const (
	maxNearest = 5
	// minPart is the shortest name that is worth finding inside another.
	minPart = 3
)

// Nearest returns up to five known names that name may be a slip for, best
// first. Names that are equally near keep their order.
func Nearest(name string, known []string) []string {
	type miss struct {
		name string
		cost float64
	}
	var misses []miss
	typed := fold(name)
	seen := map[string]bool{}
	for _, other := range known {
		if cost, near := slip(typed, fold(other)); near && !seen[other] {
			seen[other] = true
			misses = append(misses, miss{other, cost})
		}
	}
	slices.SortStableFunc(misses, func(a, b miss) int { return cmp.Compare(a.cost, b.cost) })
	var nearest []string
	for _, m := range misses[:min(len(misses), maxNearest)] {
		nearest = append(nearest, m.name)
	}
	return nearest
}

// fold drops what people misremember most: case and word separators.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// slip measures the distance between two folded names, in edits.
func slip(a, b string) (cost float64, near bool) {
	lengthA, lengthB := utf8.RuneCountInString(a), utf8.RuneCountInString(b)
	shorter, longer := min(lengthA, lengthB), max(lengthA, lengthB)
	allowed := min(max(lengthA/3, 1), 3)
	if lengthA == lengthB && transposed(a, b) {
		return 0.9, true
	}
	if longer-shorter <= allowed {
		if edits := levenshtein.ComputeDistance(a, b); edits <= allowed && edits < longer {
			return float64(edits), true
		}
	}
	if shorter >= minPart && longer <= 3*shorter && (strings.Contains(a, b) || strings.Contains(b, a)) {
		return float64(allowed+1) - float64(shorter)/float64(longer), true
	}
	return 0, false
}

// transposed reports whether swapping two neighbouring bytes turns a into b.
func transposed(a, b string) bool {
	for i := 0; i+1 < len(a) && len(a) == len(b); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
