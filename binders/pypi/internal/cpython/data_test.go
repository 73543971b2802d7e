//go:build e2e

package cpython_test

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
	"github.com/capbroker/capbroker/observe"
)

// transform runs a function of testdata/reports.py on a private file, and returns the file that it made.
func transform(t *testing.T, symbol, input string, source []byte) []byte {
	t.Helper()
	script, err := os.ReadFile("testdata/reports.py")
	check(t, err)
	wheel := wheeltest.Wheel{Name: "reports", Requires: []string{"pillow", "pandas"}, Files: map[string]string{"reports.py": string(script)}}
	in, out := filepath.Join(t.TempDir(), "my données"), t.TempDir()
	check(t, os.WriteFile(in, source, 0o600))
	run := capRun(t, "", "pypi:"+wheel.Write(t), "--symbol", symbol, "--input", input, "--mount", in+":/in", "--mount", out+":/out:rw")
	entries, err := os.ReadDir(out)
	if err != nil || run.State != "completed" || len(entries) != 1 {
		t.Fatalf("%s %s left %v (%v)", run.Error, run.Stderr, entries, err)
	}
	made, err := os.ReadFile(filepath.Join(out, entries[0].Name()))
	check(t, err)
	info, err := entries[0].Info()
	check(t, err)
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != os.Getuid() {
		t.Errorf("the new file belongs to %d", owner)
	}
	want := observe.FileChange{Path: "/out/" + info.Name(), Change: "created", Type: "file", Digest: digest.FromBytes(made), Size: info.Size()}
	if got := run.Receipt.Observed.Files; !slices.Equal(got, []observe.FileChange{want}) {
		t.Errorf("the receipt lists %+v, want %+v", got, want)
	}
	return made
}

func TestPillowResizesAGrantedImage(t *testing.T) {
	var source bytes.Buffer
	check(t, png.Encode(&source, image.NewRGBA(image.Rect(0, 0, 640, 480))))
	made, err := png.DecodeConfig(bytes.NewReader(transform(t, "resize", `["/in", "/out/small.png", 64, 48]`, source.Bytes())))
	if err != nil || made.Width != 64 || made.Height != 48 {
		t.Errorf("got %+v (%v)", made, err)
	}
}

func TestPandasSummarizesAGrantedTable(t *testing.T) {
	made := transform(t, "summarize", `["/in", "/out/totals.csv"]`, []byte("city,sold\r\nZürich,2\r\nOslo,1\r\nZürich,3\r\n"))
	if string(made) != "city,sold\nOslo,1\nZürich,5\n" {
		t.Errorf("got %q", made)
	}
}

func TestFormsOfThirdPartyValues(t *testing.T) {
	wheel := sample(t)
	wheel.Requires = []string{"pandas", "pydantic", "attrs"}
	r := rig.In(t, filepath.Join(sharedHome, "cli"), pypi.New(pypi.Options{}))
	evaluate := rig.Call("pypi:" + wheel.Write(t))
	evaluate.Symbol = "sample.evaluate"
	expectFormsOf(t, r, evaluate, [][2]string{
		{"[numpy.uint64(2**64 - 1), numpy.float32(0.5), numpy.float64('nan'), numpy.bool_(1), numpy.str_('a')]", `[18446744073709551615,0.5,"NaN",true,"a"]`},
		{"[numpy.eye(2, dtype=int), numpy.array(3), numpy.array([b'a']), numpy.array(1j)]", `[[[1,0],[0,1]],3,[{"$bytes":"YQ=="}],{"$complex":[0.0,1.0]}]`},
		{"numpy.array([['2024-01-01T00:00:00.000000001', 'NaT']], 'M8[ns]')", `[["2024-01-01T00:00:00.000000001",null]]`},
		{"[numpy.timedelta64(1, 'ns'), numpy.timedelta64(2, 'D'), numpy.timedelta64(3, 'M'), numpy.timedelta64(5, 'ps')]", `["PT0.000000001S","PT172800S","P3M","PT0.000000000005S"]`},
		{"[numpy.longdouble(2**63 + 1), numpy.dtype('i4')]", `["9.223372036854775809e+18","int32"]`},
		{"numpy.ma.masked_equal([1, 2], 2)", `[1,null]`},
		{"numpy.array([(1, '2024-01-01')], 'i4,M8[ns]')", `[[1,"2024-01-01T00:00:00.000000000"]]`},
		{"{numpy.int64(1): 2}", `{"1":2}`},
		{"[pandas.NA, pandas.NaT, pandas.Timestamp('2024-01-01 00:00:00.000000001', tz='UTC')]", `[null,null,"2024-01-01T00:00:00.000000001+00:00"]`},
		{"[pandas.Timedelta(1500), pandas.Period('2024Q1'), pandas.Categorical(['a'])]", `["PT0.0000015S","2024Q1",["a"]]`},
		{"pandas.DataFrame({'n': [2**53 + 1], 'x': [float('nan')]}, index=[('a', 1)])", `{"columns":["n","x"],"index":[["a",1]],"data":[[9007199254740993,"NaN"]]}`},
		{"pandas.Series([1, None], dtype='Int64', name='n')", `{"name":"n","index":[0,1],"data":[1,null]}`},
		{"pydantic.create_model('M', on=(datetime.date, ...))(on='2024-02-29')", `{"on":"2024-02-29"}`},
		{"attrs.make_class('A', ['x'])(1)", `{"x":1}`},
	})
}
