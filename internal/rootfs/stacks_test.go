package rootfs

import (
	"archive/tar"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A stack is an image and the tree that it gives.
type stack struct {
	name   string
	layers []layer
	want   string // lines, parted by commas
	// unlikeDocker says why Docker's overlay2 gives something else.
	unlikeDocker string
}

func stacks() []stack {
	lower := layer{dir("d"), file("d/old", "1"), dir("d/sub"), file("d/sub/deep", "1"), file("keep", "1")}
	merged := layer{dir("usr"), dir("usr/lib"), file("usr/lib/a", "1"), symlink("lib", "/usr/lib")}
	var hundred []layer
	for i := range 100 {
		hundred = append(hundred, layer{file("top", fmt.Sprint(i)), file(fmt.Sprint("n", i), ""), file(fmt.Sprint(".wh.n", i-1), "")})
	}
	return []stack{
		{name: "whiteouts of a file, a folder and nothing",
			layers: []layer{lower, {dir("d"), file("d/.wh.old", ""), file("d/.wh.sub", ""), file(".wh.never", "")}},
			want:   "d/,keep=1"},
		{name: "a folder comes back empty after a whiteout",
			layers: []layer{lower, {file(".wh.d", "")}, {dir("d")}},
			want:   "d/,keep=1"},
		{name: "opaque before its siblings",
			layers: []layer{lower, {dir("d"), file("d/.wh..wh..opq", ""), file("d/new", "2")}},
			want:   "d/,d/new=2,keep=1"},
		{name: "opaque after its siblings",
			layers: []layer{lower, {dir("d"), file("d/new", "2"), dir("d/sub"), file("d/sub/b", "2"), file("d/.wh..wh..opq", "")}},
			want:   "d/,d/new=2,d/sub/,d/sub/b=2,keep=1"},
		{name: "opaque after siblings whose folders have no entries",
			layers: []layer{lower, {file("d/sub/b", "2"), file("d/.wh..wh..opq", "")}},
			want:   "d/,d/sub/,d/sub/b=2,keep=1"},
		{name: "a whiteout before the same layer's file",
			layers: []layer{lower, {file(".wh.keep", ""), file("keep", "2"), file(".wh.d", "")}},
			want:   "keep=2"},
		{name: "a whiteout after the same layer's file",
			layers: []layer{lower, {file("keep", "2"), file(".wh.keep", ""), file(".wh.d", "")}},
			want:   "keep=2", unlikeDocker: "it refuses the layer"},
		{name: "a whiteout of a symlink spares its target",
			layers: []layer{merged, {file(".wh.lib", "")}},
			want:   "usr/,usr/lib/,usr/lib/a=1"},
		{name: "a hard link keeps its bytes when a later layer replaces its target",
			layers: []layer{{file("a", "1"), hard("b", "a"), hard("c", "/b")}, {file("a", "2"), file(".wh.c", "")}},
			want:   "a=2,b=1"},
		{name: "a hard link keeps its bytes when the same layer replaces its target",
			layers: []layer{{file("a", "1"), hard("b", "./a"), file("a", "2")}},
			want:   "a=2,b=1", unlikeDocker: "it refuses the layer"},
		{name: "a hard link to a symlink",
			layers: []layer{{symlink("a", "/nowhere"), hard("b", "a")}},
			want:   "a->/nowhere,b->/nowhere"},
		{name: "a hard link into a lower layer",
			layers: []layer{merged, {mode(0o777, hard("b", "lib/a"))}, {file(".wh.usr", "")}},
			want:   "b=1,lib->/usr/lib", unlikeDocker: "it refuses the layer"},
		{name: "paths change type",
			layers: []layer{
				{file("fd", "1"), file("fl", "1"), dir("df"), file("df/x", "1"), dir("dl"), file("dl/x", "1"), symlink("lf", "fl")},
				{dir("fd"), file("fd/x", "2"), symlink("fl", "df"), file("df", "2"), symlink("dl", "fd"), file("lf", "2")}},
			want: "df=2,dl->fd,fd/,fd/x=2,fl->df,lf=2"},
		{name: "a folder that was a file in between starts empty",
			layers: []layer{lower, {file("d", "2")}, {file("d/new", "3")}},
			want:   "d/,d/new=3,keep=1"},
		{name: "a folder replaces a symlink",
			layers: []layer{merged, {dir("lib"), file("lib/.wh..wh..opq", ""), file("lib/b", "2")}},
			want:   "lib/,lib/b=2,usr/,usr/lib/,usr/lib/a=1"},
		{name: "a folder with no entry replaces a symlink",
			layers: []layer{merged, {file("lib/b", "2")}},
			want:   "lib/,lib/b=2,usr/,usr/lib/,usr/lib/a=1"},
		{name: "a folder that is listed after its content replaces a symlink",
			layers: []layer{merged, {file("lib/b", "2"), file("lib/.wh.a", ""), dir("lib")}},
			want:   "lib/,lib/b=2,usr/,usr/lib/,usr/lib/a=1"},
		{name: "symlinks of the same layer lead no higher than the root",
			layers: []layer{{dir("real"), symlink("abs", "/real"), symlink("up", "../../../real"), file("abs/a", "1"), file("up/b", "1")}},
			want:   "abs->/real,real/,real/a=1,real/b=1,up->../../../real"},
		{name: "names are cleaned",
			layers: []layer{{mode(0o700, dir("./")), file("/abs", "1"), file("./a//b/../c", "1"), file("é \xff\n", "1")}},
			want:   "a/,a/c=1,abs=1,é \xff\n=1"},
		{name: "dot-dot stops at the root",
			layers: []layer{{file("../../up", "1")}},
			want:   "up=1"},
		{name: "the last mode of a folder wins",
			layers: []layer{{mode(0o700, dir("d")), file("d/a", "1")}, {mode(0o555, dir("d")), file("d/b", "2")}},
			want:   "d/ dr-xr-xr-x,d/a=1,d/b=2"},
		{name: "a folder with no entry keeps its mode",
			layers: []layer{{mode(0o550, dir("d"))}, {file("d/b", "2")}},
			want:   "d/ dr-xr-x---,d/b=2", unlikeDocker: "it resets the mode"},
		{name: "set-id and sticky bits",
			layers: []layer{{mode(0o6755, file("su", "1")), mode(0o3777, dir("d")), dir("d/sub")}},
			want:   "d/ dgtrwxrwxrwx,d/sub/,su=1 ugrwxr-xr-x"},
		{name: "devices and FIFOs are dropped, with what they replace",
			layers: []layer{{file("c", "1")}, {special(tar.TypeChar, "c"), special(tar.TypeBlock, "b"), special(tar.TypeFifo, "p"), hard("l", "c"), file("f", "2")}},
			want:   "f=2", unlikeDocker: "it makes them"},
		{name: "the bookkeeping of AUFS",
			layers: []layer{{file(".wh..wh.aufs", ""), dir(".wh..wh.plnk"), file(".wh..wh.plnk/7.1", "1"), hard("a", ".wh..wh.plnk/7.1")}},
			want:   "a=1", unlikeDocker: "it shows the folder"},
		{name: "an empty layer, and one layer twice",
			layers: []layer{{file("a", "1")}, {}, {file("a", "2")}, {file("a", "1")}},
			want:   "a=1"},
		{name: "100 layers", layers: hundred, want: "n99=,top=99"},
	}
}

func wantTree(t *testing.T, got []string, want string) {
	t.Helper()
	if diff := cmp.Diff(slices.Sorted(strings.SplitSeq(want, ",")), own(got)); diff != "" {
		t.Errorf("the tree differs (-want +got):\n%s", diff)
	}
}

func TestStacksOfLayers(t *testing.T) {
	for _, stack := range stacks() {
		t.Run(stack.name, func(t *testing.T) {
			t.Parallel()
			s, _ := newStore(t)
			wantTree(t, snapshot(build(t, s, stored(s, imageOf(stack.layers...)))), stack.want)
		})
	}
}
