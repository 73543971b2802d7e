package worker

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/opencontainers/go-digest"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/wasmfile"
	"github.com/capbroker/capbroker/isolation/wasi/internal/grantfs"
)

const (
	features     = api.CoreFeaturesV2 | experimental.CoreFeaturesExtendedConst | experimental.CoreFeaturesTailCall
	maxCompilers = 4
)

// guest is a module that is ready to start, and of which nothing has run.
type guest struct {
	engine wazero.Runtime
	code   wazero.CompiledModule
	config wazero.ModuleConfig
	// inert says that making its instance is known to run none of its code.
	inert bool
	// admit returns once its code may run.
	admit func()
}

func (w *worker) load(ctx context.Context, binary []byte) (*guest, error) {
	config, err := moduleConfig(&w.order)
	if err != nil {
		return nil, err
	}
	g := &guest{config: config}
	damaged := sync.OnceValue(func() bool { return w.order.Module != "" && digest.FromBytes(binary) != w.order.Module })
	compile := func(folder string, cached bool) error {
		// A cache's seal covers the module, and costs a warm run far less than its digest would.
		if !cached && damaged() {
			return fault.New(fault.Integrity, "the stored copy of %s is damaged", w.order.Module).
				WithHint("take it out of use with `cap store verify`, and run it again")
		}
		return g.compile(ctx, binary, folder, cached)
	}
	// A cache that cannot be used, as on a full disk, costs only time.
	if w.order.Cache == "" || (cacheEntry{w.order.Cache, binary}).use(compile) != nil {
		if err := compile("", false); damaged() {
			return nil, err
		} else if err != nil {
			return nil, fault.New(fault.Unsupported, "the WASM module cannot be compiled: %.500q", err.Error()).
				WithHint("build it for plain wasm32-wasip1, without threads or exceptions")
		}
	}
	if _, isCommand := g.code.ExportedFunctions()[wasmfile.Start]; !isCommand && w.order.Symbol == "" {
		return nil, fault.New(fault.NoSuchSymbol, "the module exports no %s", wasmfile.Start).WithHint("name an export with --symbol")
	}
	if module, err := wasmfile.Read(bytes.NewReader(binary)); err == nil {
		g.inert = !module.StartsItself
	}
	if err := g.link(ctx); err != nil {
		return nil, err
	}
	return g, w.memory.reserve(LinearLimit(w.order.Limits.MemoryBytes))
}

func (g *guest) compile(ctx context.Context, binary []byte, cacheFolder string, cached bool) (err error) {
	defer func() {
		// wazero's decoder panics on some malformed function bodies.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is malformed: %v", cause)
		}
	}()
	config := wazero.NewRuntimeConfig().WithCoreFeatures(features).WithDebugInfoEnabled(false)
	if cacheFolder != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheFolder)
		if err != nil {
			return err
		}
		config = config.WithCompilationCache(cache)
	}
	if !cached {
		debug.SetGCPercent(100)
		defer debug.FreeOSMemory()
		defer debug.SetGCPercent(-1)
	}
	g.engine = wazero.NewRuntimeWithConfig(ctx, config)
	g.code, err = g.engine.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), binary)
	return err
}

func moduleConfig(order *Order) (wazero.ModuleConfig, error) {
	files, err := grantfs.Open(order.Mounts)
	if err != nil {
		return nil, err
	}
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithFSConfig(files).
		WithStdin(os.Stdin).WithStdout(os.Stdout).WithStderr(os.Stderr).
		WithSysWalltime().WithSysNanotime().WithSysNanosleep().WithRandSource(rand.Reader)
	for _, pair := range order.Env {
		name, value, _ := bytes.Cut(pair, []byte("="))
		config = config.WithEnv(string(name), string(value))
	}
	return config, nil
}
