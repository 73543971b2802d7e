package pep440

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Version is a parsed version.
type Version struct {
	text    string
	epoch   int64
	release []int64
	phase   phase
	pre     int64
	post    int64 // noPost if absent
	dev     int64 // noDev if absent
	local   []string
}

// An absent part sorts where PEP 440 puts it.
const (
	noPost = -1
	noDev  = math.MaxInt64
)

type phase int

const (
	developing phase = iota // 1.0.dev1 comes before 1.0a1
	alpha
	beta
	candidate
	final
)

var syntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
		`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
		`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?` +
		`([-_.]?dev[-_.]?\d*)?` +
		`(?:\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?$`)
})

// Parse reads any spelling of a version.
func Parse(text string) (Version, error) {
	text = strings.TrimSpace(text)
	parts := syntax().FindStringSubmatch(strings.ToLower(text))
	valid := parts != nil
	number := func(part string) int64 {
		n, err := strconv.ParseInt("0"+strings.TrimLeft(part, "-_.postrevd"), 10, 63)
		valid = valid && err == nil
		return n
	}
	v := Version{text: text, phase: final, post: noPost, dev: noDev}
	if valid {
		v.epoch, v.pre = number(parts[1]), number(parts[4])
		for part := range strings.SplitSeq(parts[2], ".") {
			v.release = append(v.release, number(part))
		}
		if parts[5] != "" {
			v.post = number(parts[5])
		}
		if parts[6] != "" {
			v.dev = number(parts[6])
		}
		v.phase = v.phaseOf(parts[3])
		v.local = strings.FieldsFunc(parts[7], func(r rune) bool { return strings.ContainsRune("-_.", r) })
	}
	if !valid {
		return Version{}, fmt.Errorf("%q is not a version", text)
	}
	return v, nil
}

func (v Version) phaseOf(word string) phase {
	switch {
	case word == "" && v.post == noPost && v.dev != noDev:
		return developing
	case word == "":
		return final
	case word[0] == 'a':
		return alpha
	case word[0] == 'b':
		return beta
	}
	return candidate
}

// String gives the version as it was spelt.
func (v Version) String() string { return v.text }

// Prerelease reports whether v is an alpha, beta, candidate or development release.
func (v Version) Prerelease() bool { return v.phase != final || v.dev != noDev }

// Compare orders versions, oldest first.
func (v Version) Compare(w Version) int {
	return cmp.Or(v.comparePublic(w), slices.CompareFunc(v.local, w.local, compareLocal))
}

func (v Version) comparePublic(w Version) int {
	return cmp.Or(v.compareBeforePost(w), cmp.Compare(v.post, w.post), cmp.Compare(v.dev, w.dev))
}

func (v Version) compareBeforePost(w Version) int {
	return cmp.Or(v.compareRelease(w, max(len(v.release), len(w.release))),
		cmp.Compare(v.phase, w.phase), cmp.Compare(v.pre, w.pre))
}

// compareRelease compares the epoch and the first n numbers, padded with zeros.
func (v Version) compareRelease(w Version, n int) int {
	order := cmp.Compare(v.epoch, w.epoch)
	for i := 0; i < n && order == 0; i++ {
		order = cmp.Compare(v.number(i), w.number(i))
	}
	return order
}

func (v Version) number(i int) int64 {
	if i < len(v.release) {
		return v.release[i]
	}
	return 0
}

// compareLocal puts words before numbers.
func compareLocal(a, b string) int {
	x, errA := strconv.ParseUint(a, 10, 64)
	y, errB := strconv.ParseUint(b, 10, 64)
	switch {
	case errA == nil && errB == nil:
		return cmp.Compare(x, y)
	case errA == nil:
		return 1
	case errB == nil:
		return -1
	}
	return strings.Compare(a, b)
}
