package wheel

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/fault"
)

// output is a file to write: an entry of the archive, or else text.
type output struct {
	source *zip.File
	text   string
	script bool
}

// plan maps paths inside the environment to what they get.
type plan map[string]output

func (w *Wheel) plan(interpreter, python string) (plan, error) {
	sitePackages := "lib/python" + python + "/site-packages"
	folders := map[scheme]string{
		site:    sitePackages,
		scripts: "bin",
		headers: "include/site/python" + python + "/" + w.Name,
		data:    ".",
	}
	p := make(plan, len(w.entries))
	for _, e := range w.entries {
		name := path.Join(folders[e.scheme], e.path)
		p[name] = output{source: e.file, script: path.Dir(name) == "bin"}
	}
	for _, script := range w.Scripts {
		if script.Target != "" {
			p["bin/"+script.Name] = output{text: launcher(interpreter, script.Target), script: true}
		}
	}
	distInfo := sitePackages + "/" + w.distInfo
	p[distInfo+"/INSTALLER"] = output{text: "cap\n"}
	shipped, err := w.readInfo("RECORD")
	if err != nil {
		return nil, err
	}
	p[distInfo+"/RECORD"] = output{} // it lists itself
	record, err := p.record(sitePackages, shipped)
	p[distInfo+"/RECORD"] = output{text: record}
	return p, err
}

// record lists where each file went, which is how some packages find their own
// binaries. Hashes are carried over from the shipped RECORD where it has them.
func (p plan) record(sitePackages string, shipped []byte) (string, error) {
	reader := csv.NewReader(bytes.NewReader(shipped))
	reader.FieldsPerRecord = -1
	known := map[string][]string{}
	for row, err := reader.Read(); err == nil; row, err = reader.Read() {
		if len(row) == 3 {
			known[row[0]] = row[1:]
		}
	}
	rows := make([][]string, 0, len(p))
	for _, name := range slices.Sorted(maps.Keys(p)) {
		relative, err := filepath.Rel(sitePackages, name)
		if err != nil {
			return "", err
		}
		row := []string{relative, "", ""}
		if out := p[name]; out.source != nil && !out.script {
			copy(row[1:], known[out.source.Name])
		}
		rows = append(rows, row)
	}
	var text strings.Builder
	err := csv.NewWriter(&text).WriteAll(rows)
	return text.String(), err
}

// folders lists the folders that the plan needs, parents first.
func (p plan) folders() ([]string, error) {
	needed := map[string]bool{}
	for name := range p {
		for folder := path.Dir(name); folder != "." && !needed[folder]; folder = path.Dir(folder) {
			needed[folder] = true
		}
	}
	for _, reserved := range []string{"bin/python", "pyvenv.cfg"} {
		if _, isFile := p[reserved]; isFile || needed[reserved] {
			return nil, fault.New(fault.Integrity, "the wheel would replace the environment's %s", reserved)
		}
	}
	if len(needed) > maxEntries {
		return nil, fault.New(fault.TooLarge, "the wheel has more than %d folders", maxEntries)
	}
	folders := slices.Sorted(maps.Keys(needed))
	for _, folder := range folders {
		if _, isFile := p[folder]; isFile {
			return nil, fault.New(fault.Integrity, "the wheel makes %q both a file and a folder", folder)
		}
	}
	return folders, nil
}
