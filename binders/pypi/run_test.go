package pypi_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/rig"
	"github.com/capbroker/capbroker/internal/wheeltest"
)

func TestClosureIsOneRealEnvironment(t *testing.T) {
	app := wheeltest.Wheel{
		Name: "Foo.Bar_baz", Requires: []string{`Space.A; extra == "extra_one"`, "space-b", `absent; extra == "other"`},
		Files: map[string]string{"app/__init__.py": `
import builtins, importlib.metadata, os, sys
def check():
    from space import a, b
    origin = os.path.dirname(a.__file__)
    return [builtins.hooked, os.path.exists(origin + "/../sibling.libs/libb.so"),
            open(sys.prefix + "/share/b.txt").read(), importlib.metadata.version("space-b")]
`},
	}
	s := newSite(t, wheeltest.Serve(t, app,
		wheeltest.Wheel{Name: "space_a", Files: map[string]string{
			".data/purelib/space/a.py": "", "hook.pth": "import builtins; builtins.hooked = 'pth'\n",
		}},
		wheeltest.Wheel{Name: "space_b", Files: map[string]string{
			".data/platlib/space/b.py": "", "sibling.libs/libb.so": "", ".data/data/share/b.txt": "data",
		}},
	).URL)
	const locator = "pypi:foo-bar.BAZ[Extra.One]"
	if got := strings.ReplaceAll(s.call(t, locator, "check"), " ", ""); got != `["pth",true,"data","1.0"]` {
		t.Errorf("check() = %s", got)
	}
	shown := s.bind(t, describing(locator)).Metadata
	if fmt.Sprint(shown["runsCodeAtStartup"], shown["requires"]) != "[space-a==1.0: hook.pth] [space-a space-b]" {
		t.Errorf("Metadata = %v", shown)
	}
	if got := closureOf(s.bind(t, binder.Request{Locator: locator, Symbol: "check", NoDeps: true})); got != "1.0" {
		t.Errorf("with NoDeps, closure = %s", got)
	}
}

func TestBindingAndMiningRunNoPackageCode(t *testing.T) {
	const fatal = "import os; os._exit(7)\n" // it would fail any helper that ran it
	s := newSite(t, wheeltest.Serve(t, wheeltest.Wheel{Name: "trap", Files: map[string]string{
		"trap.py": fatal + "def spring(): ...\n", "trap.pth": fatal, "sitecustomize.py": fatal, "json.py": fatal,
	}}).URL)
	binding := s.bind(t, binder.Request{Locator: "pypi:trap", Symbol: "spring"})
	candidates, err := s.binder.Mine(t.Context(), binding, s.Host)
	if err != nil || !slices.ContainsFunc(candidates, func(c binder.Candidate) bool { return c.Path == "trap.spring" }) {
		t.Errorf("Mine = %v, %v", candidates, err)
	}
	call := rig.Call("pypi:trap")
	call.Symbol = "spring"
	if result := s.Attempt(t, call); result.Err == nil || !binding.Authority.IsOpaque() {
		t.Errorf("the trap should spring in a run: %+v", result)
	}
}

func TestScripts(t *testing.T) {
	echo, err := os.ReadFile("/bin/echo")
	if err != nil {
		t.Fatal(err)
	}
	tools := func(name string, scripts ...string) wheeltest.Wheel {
		w := wheeltest.Wheel{Name: name, Scripts: map[string]string{}, Files: map[string]string{
			"tools.py": "import os, sys\ndef main(): print(os.path.basename(sys.argv[0]), *sys.argv[1:])\ndef both(): return 'function'\n",
		}}
		for _, script := range scripts {
			w.Scripts[script] = "tools:main"
		}
		return w
	}
	s := newSite(t, wheeltest.Serve(t,
		tools("single", "only"), tools("name-sake", "extra", "name_sake"), tools("several", "first", "second-tool", "both"), tools("library"),
		wheeltest.Wheel{Name: "binary", Files: map[string]string{".data/scripts/echo": string(echo)}},
	).URL)
	for _, test := range []struct{ project, symbol, want string }{
		{"single", "", "only a b\n"}, {"name-sake", "", "name_sake a b\n"}, {"several", "second-tool", "second-tool a b\n"}, {"binary", "", "a b\n"},
	} {
		call := rig.Call("pypi:"+test.project, "a", "b")
		call.Symbol = test.symbol
		if got := s.Complete(t, call).Stdout; got != test.want {
			t.Errorf("%s printed %q", test.project, got)
		}
	}
	if got := s.call(t, "pypi:several", "both"); got != `"function"` {
		t.Errorf("a function should win over a script, but got %s", got)
	}
	s.refuses(t, binder.Request{Locator: "pypi:several"}, fault.NoSuchSymbol, "both, first, second-tool")
	s.refuses(t, binder.Request{Locator: "pypi:several", Symbol: "secnd-tool"}, fault.NoSuchSymbol, "second-tool")
	s.refuses(t, binder.Request{Locator: "pypi:library"}, fault.NoSuchSymbol, "tools.main")
}

func TestPlatformWheelFitsTheSandboxInterpreter(t *testing.T) {
	var wheels []wheeltest.Wheel
	for _, tag := range []string{
		"py3-none-any", "cp37-abi3-manylinux2014_x86_64.manylinux2014_aarch64", "cp37-abi3-musllinux_1_1_x86_64",
		"cp37-abi3-manylinux_2_99_x86_64", "cp399-abi3-manylinux2014_x86_64", "cp37-cp37m-manylinux2014_x86_64",
	} {
		wheels = append(wheels, wheeltest.Wheel{Name: "native", Tag: tag, Requires: []string{`absent; sys_platform != "linux"`}})
	}
	s := newSite(t, wheeltest.Serve(t, wheels...).URL)
	if got := s.bind(t, describing("pypi:native")).Metadata["file"]; got != wheels[1].Filename() {
		t.Errorf("chose %s", got)
	}
}
