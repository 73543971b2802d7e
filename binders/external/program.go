package external

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/isolation/egress"
	"github.com/capbroker/capbroker/workload"
)

// Spec is a binder as its operator gives it.
type Spec struct {
	// Command is a compiled program, a script with a #! line, or an interpreter and
	// its script, and then any arguments. Those that name files are captured too.
	Command []string
	// Include lists further files and folders to capture, each as HOST[:GUEST].
	Include []string
	// Grants has no writable mount.
	Grants authority.Grants
	// Runtime is an image's locator or a program of this machine, for requests that name none.
	Runtime string
	// CA is a file of PEM certificates to trust besides this machine's.
	CA string
	// Proxy is the URL of an HTTP proxy. The default is this process's own.
	Proxy string
	// TimeoutMillis bounds one request. The default is 5 minutes.
	TimeoutMillis int64
}

// Program is a Spec once it is captured. Nothing in it changes with the host's files.
type Program struct {
	// Digest covers the program, its interpreter, its libraries and its arguments.
	Digest   digest.Digest     `json:"digest"`
	Workload workload.Workload `json:"workload"`
	Grants   authority.Grants  `json:"grants"`
	// Runtime is a locator. RuntimeImage is set if it is a captured program.
	Runtime       string        `json:"runtime,omitempty"`
	RuntimeImage  digest.Digest `json:"runtimeImage,omitempty"`
	Roots         string        `json:"roots,omitempty"`
	Proxy         string        `json:"proxy,omitempty"`
	TimeoutMillis int64         `json:"timeoutMs"`
}

// Capture stores a binder's files in the launcher's content. It starts no code of the binder.
func Capture(ctx context.Context, launcher binder.Launcher, spec Spec) (p Program, err error) {
	p.Proxy, p.TimeoutMillis = spec.Proxy, cmp.Or(spec.TimeoutMillis, 300_000)
	if err := cmp.Or(p.limits().Check(), checkProxy(spec.Proxy)); err != nil {
		return p, err
	}
	if p.Grants, err = admit(ctx, launcher, spec); err != nil {
		return p, err
	}
	if p.Roots, err = readRoots(spec.CA); err != nil {
		return p, err
	}
	if p.Workload, err = captureCommand(ctx, launcher, spec.Command, spec.Include); err != nil {
		return p, err
	}
	p.Digest = digestOf(p.Workload)
	p.Runtime, p.RuntimeImage, err = captureRuntime(ctx, launcher, spec.Runtime)
	return p, err
}

func digestOf(document any) digest.Digest {
	encoded, _ := json.Marshal(document) // plain data
	return digest.FromBytes(encoded)
}

// admit also grants the private addresses of the granted names, since an
// operator who names an internal registry means it to be reached.
func admit(ctx context.Context, launcher binder.Launcher, spec Spec) (authority.Grants, error) {
	for _, mount := range spec.Grants.Mounts {
		if mount.Writable {
			return authority.Grants{}, fault.New(fault.Usage, "a binder cannot write to %s", mount.Host).
				WithHint("leave out :rw; it keeps what it needs with put and remember")
		}
	}
	grants, err := launcher.Admit(spec.Grants)
	if err != nil || spec.Proxy != "" {
		return grants, err
	}
	grants.Net = append(grants.Net, egress.Inside(ctx, grants.Net)...)
	return launcher.Admit(grants)
}

func checkProxy(address string) error {
	proxy, err := url.Parse(address)
	if address != "" && (err != nil || proxy.Scheme != "http" || proxy.Host == "" || proxy.User != nil) {
		return fault.New(fault.Usage, "the proxy is not http://HOST:PORT").
			WithHint("a login is never stored: for a proxy that needs one, leave out --proxy and set HTTPS_PROXY where cap runs")
	}
	return nil
}

// readRoots keeps only certificates, as the file may also hold a key.
func readRoots(file string) (roots string, err error) {
	if file == "" {
		return "", nil
	}
	saved, err := os.ReadFile(file)
	if err == nil {
		saved, err = text.Decode(saved)
	}
	if err != nil {
		return "", fault.New(fault.NotFound, "cannot read the CA: %w", err)
	}
	for block, rest := pem.Decode(saved); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			roots += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes}))
		}
	}
	if roots == "" {
		return "", fault.New(fault.Usage, "%s holds no PEM certificate", file).WithHint("convert it with `openssl x509 -inform der`")
	}
	return roots, nil
}

func captureRuntime(ctx context.Context, content binder.Content, name string) (locator string, image digest.Digest, err error) {
	locator = binder.Normalize(name)
	switch path, isImage := strings.CutPrefix(locator, "oci:"); {
	case isImage && strings.HasPrefix(path, "."):
		// The folder that cap is later run in must not choose the image.
		path, err = filepath.Abs(path)
		return "oci:" + path, "", err
	case isImage, locator == "", strings.HasPrefix(locator, "pkg:oci/"), strings.HasPrefix(locator, "pkg:docker/"):
		return locator, "", nil
	}
	name = strings.TrimPrefix(name, hostRuntime)
	image, _, err = captureProgram(ctx, content, name)
	return hostRuntime + filepath.Base(name), image, err
}

func (p Program) limits() authority.Limits {
	return authority.Limits{TimeoutMillis: p.TimeoutMillis, MemoryBytes: 2 << 30, Pids: 256, CPUs: float64(min(runtime.NumCPU(), 4))}
}

// Run starts the program on these streams, with its grants.
func (p Program) Run(ctx context.Context, launcher binder.Launcher, stdin io.Reader, stdout io.Writer) (binder.Exit, error) {
	return launcher.Launch(ctx, binder.Process{Workload: p.Workload, Grants: p.Grants, Limits: p.limits(), Roots: p.Roots, Proxy: p.Proxy}, stdin, stdout)
}

// offline is the program without its hosts and secrets.
func (p Program) offline() Program {
	p.Grants.Net, p.Grants.Secrets = nil, nil
	return p
}
