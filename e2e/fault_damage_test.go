//go:build e2e

package e2e

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/internal/imagetest"
)

// edit rewrites the home's files that match, of which there must be some.
func (s *subject) edit(pattern string, change func([]byte) []byte) {
	s.t.Helper()
	paths := s.glob(pattern)
	if len(paths) == 0 {
		s.t.Fatalf("the home has no %s", pattern)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		check(s.t, err)
		check(s.t, os.WriteFile(path, change(content), 0o600))
	}
}

func (s *subject) remove(pattern string) {
	for _, path := range s.glob(pattern) {
		check(s.t, os.RemoveAll(path))
	}
}

func flipMiddle(content []byte) []byte { return flip(content, len(content)/2) }
func cutInHalf(content []byte) []byte  { return content[:len(content)/2] }
func zeroed(content []byte) []byte     { return make([]byte, len(content)) }

func TestDamagedStore(t *testing.T) {
	t.Parallel()
	s := newSubject(t, root)
	image, wheel, module := s.publish("oci"), s.publish("pypi"), s.publish("wasm")
	// Nothing in a plain archive would give away a changed byte.
	plain := imagetest.PlainLayer(imagetest.File("marker.sh", s.program("marker.sh")), imagetest.File("data", s.noise(1<<16)))
	unchecked := marker{s.pushOverBusybox("plain:1", plain), image.args, plain.Digest}
	completeAll := func() {
		t.Helper()
		for _, m := range []marker{image, unchecked, wheel, module} {
			s.complete(m)
		}
	}
	completeAll()

	// What is worked out from a blob is worked out again.
	s.edit("store/memos/*", flipMiddle)
	s.edit("store/cache/wasm/*/code/*/*", flipMiddle)
	completeAll()

	// A blob that is about to be unpacked is fetched again.
	for _, m := range []marker{image, unchecked, wheel} {
		s.edit("store/blobs/sha256/"+m.blob.Encoded(), flipMiddle)
		for _, label := range s.glob("store/trees/*/label.json") {
			if text, _ := os.ReadFile(label); bytes.Contains(text, []byte(m.blob)) {
				check(t, os.RemoveAll(strings.TrimSuffix(label, "label.json")))
			}
		}
	}
	completeAll()
	s.cap(0, "store", "verify")

	// A module never runs under a digest that it does not have.
	s.edit("store/blobs/sha256/"+module.blob.Encoded(), flipMiddle)
	d, c := s.try(module)
	equal(t, "the error", d.Error.Code, "integrity")
	equal(t, "the marks of a damaged module", s.marksOf(c), "")
	s.cap(1, "store", "verify")
	s.complete(module)

	// A tree is believed for as long as the boot that wrote it, or until it is verified.
	s.edit("store/trees/*/root/marker.sh", zeroed)
	s.cap(1, "store", "verify")
	s.complete(image)
	s.edit("store/trees/*/root/marker.sh", zeroed)
	for _, trust := range s.glob("store/trees/*/trust") {
		check(t, os.Remove(trust))
		check(t, os.Symlink("an earlier boot", trust))
	}
	s.complete(image)
	s.requireNoPartialFile()
	s.audit()
}

func TestDamagedLog(t *testing.T) {
	t.Parallel()
	s := newSubject(t, root)
	m := s.publish("wasm")
	// Enough for the index to keep a file.
	for range 16 {
		s.complete(m)
	}
	byRun := []string{"receipts", "list", "--run-id", "call-3", "--output", "json"}
	found := s.cap(0, byRun...)
	contains(t, "the query's answer", found, "call-3")
	for _, damage := range []func([]byte) []byte{zeroed, cutInHalf} {
		s.edit("log/index/*", damage)
		contains(t, "the hint", decode[document](t, s.cap(1, byRun...)).Error.Hint, "delete "+s.path("log/index"))
		s.remove("log/index")
		equal(t, "the answer from a new index", s.cap(0, byRun...), found)
	}

	s.complete(m)
	s.collectMarks()
	tool(t, "cp", "-a", s.path("log"), s.dir+"/backup")
	for _, damage := range []struct {
		pattern string
		change  func([]byte) []byte
	}{
		{"log/ledger.db*", zeroed}, {"log/ledger.db*", func(whole []byte) []byte { return whole[:min(len(whole), 4096)] }}, {"log/ledger.db-wal", zeroed},
		{"log/ledger.db", func([]byte) []byte { return nil }}, {"log/ledger.key", cutInHalf},
	} {
		s.edit(damage.pattern, damage.change)
		d, c := s.try(m)
		equal(t, "the error of a run with a damaged "+damage.pattern, d.Error.Code, "integrity")
		contains(t, "its hint", d.Error.Hint, "from a backup")
		equal(t, "its marks", s.marksOf(c), "")
		s.cap(1, "receipts", "verify")
		s.remove("log")
		tool(t, "cp", "-a", s.dir+"/backup", s.path("log"))
	}
	s.complete(m)
	s.audit()
}

// The machine's clock is not the test's to set, so this moves the times in the store the other way.
func TestStoreAfterAClockJump(t *testing.T) {
	t.Parallel()
	s := newSubject(t, root)
	tag := func(version string) marker {
		layer := imagetest.Layer(imagetest.File("marker.sh", s.program("marker.sh")+"echo "+version))
		return marker{locator: s.pushOverBusybox("moving:1", layer), args: []string{"sh", "/marker.sh"}}
	}
	last := "first"
	s.complete(tag(last))
	for _, years := range []int{-10, 10} {
		then := time.Now().AddDate(years, 0, 0)
		moved := tag(then.Format("2006"))
		equal(t, "the version before the jump", s.complete(moved).Stdout, last+"\n")
		s.edit("store/memos/*", func(memo []byte) []byte {
			value := regexp.MustCompile(`"At":"\d{4}-\d\d-\d\d`).ReplaceAll(memo[:len(memo)-crc32.Size], then.AppendFormat(nil, `"At":"2006-01-02`))
			return binary.BigEndian.AppendUint32(value, ^crc32.ChecksumIEEE(value))
		})
		tool(t, "find", s.home, "-exec", "touch", "--no-dereference", "--date", then.Format(time.RFC3339), "{}", "+")
		s.cap(0, "store", "verify")
		equal(t, "the version that is stored", s.complete(moved, "--offline").Stdout, last+"\n")
		last = then.Format("2006")
		equal(t, "the version after the jump", s.complete(moved).Stdout, last+"\n")
	}
	s.cap(0, "store", "gc", "--budget", "0")
	equal(t, "the trees that a collection leaves", len(s.glob("store/trees/*")), 0)
	s.audit()
}
