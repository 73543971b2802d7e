package rootfs

import (
	"archive/tar"
	"strings"
	"testing"
)

// FuzzModel needs no disk, and so tries far more stacks than FuzzLayers. A line
// of its script is a tar type, a name and a target; a blank one ends a layer.
func FuzzModel(f *testing.F) {
	f.Add("5 d\n0 d/f\n2 l /d\n1 h l/f\n\n0 d/.wh..wh..opq\n0 .wh.l\n2 etc ../d\n3 dev")
	f.Add("2 a b/..\n2 b .\n0 a/a/f\n\n5 a\n\n0 b/.wh...\n1 tmp f")
	f.Fuzz(func(t *testing.T, script string) {
		m := newModel(standardLimits())
		for i, text := range strings.Split(script, "\n\n") {
			var changes []change
			for line := range strings.Lines(text) {
				words := append(strings.Fields(line), "0", "", "")
				if c, err := changeOf(&tar.Header{Typeflag: words[0][0], Name: words[1], Linkname: words[2]}); err == nil {
					changes = append(changes, c)
				}
			}
			if m.apply(t.Context(), folder{}, changes, i > 1) != nil {
				return
			}
		}
		if m.addEssentials() != nil {
			return
		}
		wantWritable(t, m.root)
		for _, name := range []string{"proc", "dev", "tmp"} {
			if !m.root.children[name].isFolder() {
				t.Errorf("/%s is no folder", name)
			}
		}
	})
}

// wantWritable checks what keeps the writer inside its tree.
func wantWritable(t *testing.T, dir *node) {
	for name, n := range dir.children {
		if name == "" || name == "." || name == ".." || strings.Contains(name, "/") || n.parent != dir {
			t.Fatalf("%q is no name in a folder", name)
		}
		if n.Action != create && n.Action != omit {
			t.Fatalf("%q is still action %d", name, n.Action)
		}
		wantWritable(t, n)
	}
}
