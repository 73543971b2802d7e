package broker

import (
	"cmp"
	"io"
	"maps"
	"os"
	"os/user"
	"slices"
	"strconv"

	"github.com/capbroker/capbroker/binder"
	"github.com/capbroker/capbroker/binder/registry"
	"github.com/capbroker/capbroker/binder/vouch"
	"github.com/capbroker/capbroker/binders/binary"
	"github.com/capbroker/capbroker/binders/external"
	"github.com/capbroker/capbroker/binders/native"
	"github.com/capbroker/capbroker/binders/native/files"
	"github.com/capbroker/capbroker/binders/oci"
	"github.com/capbroker/capbroker/binders/pypi"
	"github.com/capbroker/capbroker/binders/wasm"
	"github.com/capbroker/capbroker/internal/filestamp"
	"github.com/capbroker/capbroker/internal/home"
	"github.com/capbroker/capbroker/internal/lockfile"
	"github.com/capbroker/capbroker/internal/store"
	"github.com/capbroker/capbroker/isolation/linux"
	"github.com/capbroker/capbroker/isolation/wasi"
	"github.com/capbroker/capbroker/workload"
)

// Config sets up a Broker. Its zero value works.
type Config struct {
	// Home holds the store, the log and the signing key. The default is
	// $CAP_HOME, or else a folder among the user's data.
	Home string
	// LockFile is the cap.lock to honour and to update, if any.
	LockFile string

	// Indexes are the Python package indexes, in order. The default is pip's.
	Indexes []string
	// Python is the interpreter to capture as the default runtime.
	Python string
	// RegistryMirror stands in for Docker Hub.
	RegistryMirror string
	// InsecureRegistries may be reached over plain HTTP, as loopback ones may.
	InsecureRegistries []string

	// Project is a folder in the project whose abilities come first, if any.
	Project string
	// AbilityIndexes are files and HTTPS URLs of contracts, in order. If there are
	// AbilityIndexKeys, which are files of PEM public keys, one must have signed each.
	AbilityIndexes, AbilityIndexKeys []string
	// Executors has, for a type of ability, the locator that runs its folders.
	Executors map[string]string

	// PolicyFile is a Cedar policy to use in place of the home's policy.cedar.
	PolicyFile string
	// TrustedRoot is a Sigstore trusted_root.json. Without one, the root comes
	// from the TUF repository at TUFURL, whose initial root.json is the file
	// TUFRoot. Those two default to Sigstore's public instance.
	TrustedRoot, TUFURL, TUFRoot string
	// TrustedKeys are files of PEM public keys, for keyed signatures.
	TrustedKeys []string

	// Isolation names the backend of the calls that name none. The default is "auto".
	Isolation string
	// IsolationSparesWASM lets WASM modules run on their own backend, where an
	// Isolation that cannot run them would refuse them.
	IsolationSparesWASM bool

	Docker     DockerConfig
	Kubernetes KubernetesConfig

	// Standbys is how many single-use sandboxes to keep ready for calls like recent
	// ones. It suits a broker that lives long.
	Standbys int

	// Binders are added to the built-in ones.
	Binders []binder.MetabolicBinder
	// Track, if set, wraps each download to report its progress.
	Track func(name string, size int64, body io.ReadCloser) io.ReadCloser
}

// Broker is safe for concurrent use, and many processes may share its home.
type Broker struct {
	lock     filestamp.Cache[*lockfile.File]
	config   Config
	actor    string
	store    *store.Store
	backends []registry.Backend
	registry *registry.Registry
	// binders are the built-in ones, and shelf has the registered ones.
	binders []binder.MetabolicBinder
	shelf   *external.Shelf
}

// Open makes a broker. It contacts nothing, and fails if the policy is malformed.
func Open(config Config) (*Broker, error) {
	var err error
	if config.Home == "" {
		if config.Home, err = home.Default(); err != nil {
			return nil, err
		}
	}
	if config.Home, err = home.Prepare(config.Home); err != nil {
		return nil, err
	}
	b := &Broker{config: config, actor: localUser(), store: home.Store(config.Home)}
	builtins := native.Functions()
	maps.Copy(builtins, files.Functions())
	b.backends = slices.Concat([]registry.Backend{
		{Name: "linux", Kind: workload.Linux, Backend: linux.New()},
		{Name: "wasi", Kind: workload.WASI, Backend: wasi.New(b.store.CacheDir("wasm"))},
		{Name: "builtin", Kind: workload.Builtin, Backend: builtins},
	}, b.containerBackends())
	b.honourRuntimes()
	python := pypi.New(pypi.Options{Indexes: config.Indexes, Python: config.Python})
	b.binders = slices.Concat([]binder.MetabolicBinder{
		python,
		oci.New(oci.Options{Mirror: config.RegistryMirror, InsecureRegistries: config.InsecureRegistries}),
		wasm.New(wasm.Options{Mirror: config.RegistryMirror, InsecureRegistries: config.InsecureRegistries}),
		native.New(builtins),
	}, b.folderBinders(python), []binder.MetabolicBinder{binary.Binder{}}, config.Binders)
	b.registry, err = registry.New(registry.Config{
		Home: config.Home, LocalUser: b.actor, PolicyFile: config.PolicyFile, Binders: b.binders, Backends: b.backends, Track: config.Track,
		Standbys: config.Standbys, Isolation: config.Isolation, IsolationSparesWASM: config.IsolationSparesWASM,
		Registered: func() ([]binder.MetabolicBinder, error) { return b.shelf.Binders() },
		Voucher: vouch.New(vouch.Options{
			Home: config.Home, TrustedRoot: config.TrustedRoot, TUFURL: config.TUFURL, TUFRoot: config.TUFRoot,
			Keys: config.TrustedKeys, Binders: b.binders,
		}),
	})
	if err == nil {
		b.shelf = b.openShelf()
		_, err = b.registry.Policy()
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Close releases the broker. Its calls must have returned.
func (b *Broker) Close() error { return b.registry.Close() }

func localUser() string {
	uid, name := strconv.Itoa(os.Geteuid()), ""
	if account, err := user.LookupId(uid); err == nil {
		name = account.Username
	}
	return cmp.Or(name, "uid:"+uid)
}
