package registry

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/redact"
	"github.com/capbroker/capbroker/internal/text"
	"github.com/capbroker/capbroker/isolation"
	"github.com/capbroker/capbroker/isolation/egress"
)

const mostSecretBytes = 64 << 10

// access is one run's secrets and its way out. It is the only holder of their values.
type access struct {
	redactor redact.Redactor
	proxy    *egress.Proxy
}

// openAccess reads the secrets, and gives the job its variables and its proxy.
func openAccess(granted authority.Grants, config egress.Config, job *isolation.Job) (*access, error) {
	a, grants := new(access), granted
	if len(grants.Secrets) == 0 && len(grants.Net) == 0 {
		return a, nil
	}
	env := map[string]string{}
	config.Granted = grants.Net
	for _, secret := range grants.Secrets {
		value, err := readSecret(secret)
		if err != nil {
			return nil, fault.New(fault.Usage, "cannot use the secret %s, from %s: %w", secret.Name, secret.Source, err).
				WithHint("a secret is up to %d KiB of text, in a variable of cap's own environment or in a file", mostSecretBytes>>10)
		}
		a.redactor.Add(value, "[secret:"+strings.Trim(strconv.QuoteToASCII(secret.Name), `"`)+"]")
		if secret.Host == (authority.Destination{}) {
			env[secret.Name] = value
		} else {
			config.Secrets = append(config.Secrets, egress.Secret{Name: secret.Name, Value: value, Host: secret.Host})
		}
	}
	grants.Env = map[string]string{}
	if len(grants.Net) > 0 {
		var err error
		if a.proxy, err = egress.New(config); err != nil {
			return nil, err
		}
		job.Proxy, job.TrustBundle = a.proxy.Serve, a.proxy.TrustBundle()
		trust := isolation.TrustBundlePath
		if job.TrustBundle == nil {
			trust = ""
		}
		grants.Env = a.proxy.Environment(isolation.ProxyAddress, trust)
	}
	maps.Copy(grants.Env, granted.Env)
	maps.Copy(grants.Env, env)
	job.Env = environment(job.Workload, grants, job.Limits)
	return a, nil
}

func readSecret(secret authority.Secret) (value string, err error) {
	kind, where, _ := strings.Cut(secret.Source, ":")
	if kind == "env" {
		value = os.Getenv(where)
	} else if value, err = readSecretFile(where); err != nil {
		return "", err
	}
	switch {
	case value == "":
		return "", errors.New("it is not set, or is empty")
	case len(value) > mostSecretBytes || strings.Contains(value, "\x00"):
		return "", errors.New("it is too long, or is not text")
	case secret.Host != authority.Destination{} && strings.ContainsAny(value, "\r\n"):
		return "", errors.New("it has several lines, so no request header can carry it")
	}
	return value, nil
}

// readSecretFile drops the line ends that editors add.
func readSecretFile(path string) (string, error) {
	// The path was approved without symlinks, and a guest of another run may have added one.
	if resolved, err := home.Resolve(path); err != nil || resolved != path {
		return "", cmp.Or(err, errors.New("it has been replaced by a link"))
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// UTF-16 takes up to twice the room.
	saved, err := io.ReadAll(io.LimitReader(file, 2*mostSecretBytes+8))
	if err == nil {
		saved, err = text.Decode(saved)
	}
	return strings.TrimRight(string(saved), "\r\n"), err
}

// settle records the hosts, and redacts all that the guest had a say in.
func (a *access) settle(outcome *Outcome) {
	observed := &outcome.Receipt.Observed
	if a.proxy != nil {
		observed.Hosts, observed.HostsOmitted = a.proxy.Contacts()
	}
	texts := []*string{&outcome.Receipt.Error}
	if outcome.Err != nil {
		texts = append(texts, &outcome.Err.Message)
	}
	for i := range observed.Files {
		texts = append(texts, &observed.Files[i].Path)
	}
	for i := range observed.Hosts {
		texts = append(texts, &observed.Hosts[i].Destination)
	}
	for _, field := range texts {
		*field = a.redactor.String(*field)
	}
}
