package bytecode

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Tree lists the modules of files, which the guest has at folder. Tests and build
// tools are left out: they are often half of a package, and calls do not import them.
func Tree(files fs.FS, folder string) ([]Source, error) {
	var sources []Source
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path.Ext(name) != ".py" || isForDevelopers(name) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		read := func() ([]byte, error) { return fs.ReadFile(files, name) }
		sources = append(sources, Source{Path: path.Join(folder, name), Size: info.Size(), Read: read})
		return nil
	})
	return sources, err
}

func isForDevelopers(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return slices.Contains([]string{"tests", "test", "conftest.py", "distutils"}, part)
	})
}

// rare are large parts of the standard library that packages hardly import:
// tools, and stand-ins for extension modules. They work without bytecode.
const rare = `idlelib tkinter turtle turtledemo ensurepip venv lib2to3 distutils pydoc_data _pyrepl
	_pydecimal _pydatetime _pyio pickletools mailbox imaplib nntplib smtpd telnetlib aifc sunau curses msilib`

// StandardLibrary lists the modules that are worth compiling, given the size of
// each one under the image's folder.
func StandardLibrary(folder string, sizes map[string]int64) []Source {
	skipped := strings.Fields(rare)
	var sources []Source
	for module, size := range sizes {
		name := strings.TrimPrefix(module, folder+"/")
		top, codec, _ := strings.Cut(strings.TrimSuffix(name, ".py"), "/")
		// A legacy code page is one long table.
		codePage := top == "encodings" && size > 12<<10 && codec != "aliases" && codec != "idna" && codec != "cp437" && codec != "cp1252"
		if !codePage && !isForDevelopers(name) && !slices.Contains(skipped, top) {
			sources = append(sources, Source{Path: module, Size: size})
		}
	}
	return sources
}
