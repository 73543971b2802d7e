package installed

import (
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/internal/capture"
)

const (
	prefix   = "/opt/python"
	zoneinfo = "/usr/share/zoneinfo"
	roots    = "/etc/ssl/certs/ca-certificates.crt"

	// wheelLibraries are what manylinux lets a wheel expect of the system, then
	// what wheels expect all the same, and what older glibc opens by itself.
	wheelLibraries = `libgcc_s.so.1 libstdc++.so.6 libatomic.so.1 libm.so.6 libmvec.so.1 libdl.so.2
		librt.so.1 libnsl.so.1 libanl.so.1 libutil.so.1 libpthread.so.0 libresolv.so.2 libz.so.1
		libexpat.so.1 libX11.so.6 libXext.so.6 libXrender.so.1 libICE.so.6 libSM.so.6 libGL.so.1
		libglib-2.0.so.0 libgobject-2.0.so.0 libgthread-2.0.so.0
		libcrypt.so.1 libgomp.so.1 libnss_files.so.2 libnss_dns.so.2`
)

// Capture stores the installation, without anything that was installed into
// it, as an image whose PATH leads to python3.
func (p *Python) Capture(ctx context.Context, content capture.Content) (digest.Digest, error) {
	library := path.Join(prefix, p.libName, p.name)
	standard := capture.Files{}
	if err := standard.AddTree(library, p.library, leftOut); err != nil {
		return "", err
	}
	dynload := capture.Files{}
	if _, err := os.Stat(p.extensions); err == nil { // a static build may have none
		if err := dynload.AddTree(library+"/lib-dynload", p.extensions, leftOut); err != nil {
			return "", err
		}
	}
	var extensions []string
	for _, name := range slices.Sorted(maps.Keys(dynload)) {
		if path.Ext(name) == ".so" {
			extensions = append(extensions, dynload[name].From)
		}
	}
	program, err := capture.Program(ctx, prefix+"/bin/"+p.name, p.executable, extensions, strings.Fields(wheelLibraries))
	if err != nil {
		return "", err
	}
	program[prefix+"/bin/python3"] = capture.File{Link: p.name}
	// Python warns at every start if this folder is missing.
	dynload[library+"/lib-dynload/.keep"] = capture.File{}

	system, err := systemFiles()
	if err != nil {
		return "", err
	}
	// A build looks for roots and zones under the prefix that it had on the host.
	env := []string{"PATH=" + prefix + "/bin", "SSL_CERT_FILE=" + roots, "PYTHONTZPATH=" + zoneinfo}
	return capture.Store(content, env, system, program, dynload, standard)
}

// leftOut accepts what was installed into Python, what only builds or tests it,
// and what needs a display.
func leftOut(name string) bool {
	base := path.Base(name)
	stem, _, _ := strings.Cut(base, ".")
	switch stem {
	case "__pycache__", "test", "tests":
		return true
	case "site-packages", "dist-packages", "sitecustomize", "usercustomize", "lib-dynload", "EXTERNALLY-MANAGED",
		"ensurepip", "idlelib", "tkinter", "_tkinter", "turtle", "turtledemo", "_ctypes_test", "_xxtestfuzz":
		return base == name
	}
	return strings.HasPrefix(name, "config-") || strings.HasPrefix(name, "_test") || path.Ext(name) == ".pyc"
}

// systemFiles are what Python and libc read outside the installation.
func systemFiles() (capture.Files, error) {
	files := capture.Files{
		"/etc/passwd":        {Data: []byte("root:x:0:0:root:/root:/sbin/nologin\nnobody:x:65534:65534:nobody:/tmp:/sbin/nologin\n")},
		"/etc/group":         {Data: []byte("root:x:0:\nnogroup:x:65534:\n")},
		"/etc/hosts":         {Data: []byte("127.0.0.1 localhost\n::1 localhost\n")},
		"/etc/nsswitch.conf": {Data: []byte("passwd: files\ngroup: files\nhosts: files dns\n")},
	}
	if bundle := certificates(); bundle != "" {
		files[roots] = capture.File{From: bundle}
	}
	// localtime is the host's own choice of zone; the other two repeat the rest.
	skip := func(name string) bool { return name == "localtime" || name == "posix" || name == "right" }
	for _, tree := range []string{zoneinfo, "/usr/lib/locale/C.utf8", "/usr/lib/locale/C.UTF-8"} {
		if _, err := os.Stat(tree); err != nil {
			continue
		}
		if err := files.AddTree(tree, tree, skip); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// certificates is the host's bundle of CA roots, if it has one.
func certificates() string {
	for _, bundle := range []string{roots, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if capture.IsFile(bundle) {
			return bundle
		}
	}
	return ""
}
