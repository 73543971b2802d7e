package wasmfile

import (
	"io"
	"slices"
	"strings"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
)

// WASI is the only module that a guest may import from.
const WASI = "wasi_snapshot_preview1"

// Authority derives what a module can do from its import table, and reads no
// further. An import that WASI preview 1 does not have is a fault.Unsupported.
func Authority(r io.Reader) (authority.Authority, error) {
	module, err := read(r, strings.IndexByte(sectionOrder, importSection)+1)
	if err != nil {
		return authority.Authority{}, err
	}
	return module.Authority()
}

// Authority is complete, because imports are a module's only way out.
func (m *Module) Authority() (authority.Authority, error) {
	all := []authority.Effect{}
	for _, entry := range m.Imports {
		effects, known := effectsOf(entry.Name)
		if !known || entry.Module != WASI || entry.Kind != "function" {
			return authority.Authority{}, fault.New(fault.Unsupported,
				"the module imports the %s %.200q, which is not part of %s", entry.Kind, entry.Module+"."+entry.Name, WASI).
				WithHint("it was built for another host; build it for wasm32-wasip1 (in Go, GOOS=wasip1)")
		}
		all = append(all, effects...)
	}
	slices.Sort(all)
	return authority.Authority{
		Complete: true,
		Effects:  slices.Compact(all),
		Note:     "derived from the import table; each effect reaches only what is granted",
	}, nil
}

func effectsOf(call string) (effects []authority.Effect, known bool) {
	switch call {
	case "path_open": // its flags can create and truncate
		return []authority.Effect{authority.FilesystemRead, authority.FilesystemWrite}, true
	case "fd_filestat_get", "fd_readdir", "path_filestat_get", "path_readlink":
		return []authority.Effect{authority.FilesystemRead}, true
	case "fd_allocate", "fd_filestat_set_size", "fd_filestat_set_times", "path_create_directory",
		"path_filestat_set_times", "path_link", "path_remove_directory", "path_rename", "path_symlink",
		"path_unlink_file":
		return []authority.Effect{authority.FilesystemWrite}, true
	case "environ_get", "environ_sizes_get":
		return []authority.Effect{authority.EnvironmentRead}, true
	case "sock_accept", "sock_recv", "sock_send", "sock_shutdown":
		return []authority.Effect{authority.NetworkConnect}, true
	// Without path_open, the only descriptors to read or write are the standard streams.
	case "fd_advise", "fd_close", "fd_datasync", "fd_fdstat_get", "fd_fdstat_set_flags", "fd_fdstat_set_rights",
		"fd_pread", "fd_prestat_dir_name", "fd_prestat_get", "fd_pwrite", "fd_read", "fd_renumber", "fd_seek",
		"fd_sync", "fd_tell", "fd_write",
		"args_get", "args_sizes_get", "clock_res_get", "clock_time_get", "poll_oneoff", "proc_exit", "proc_raise",
		"random_get", "sched_yield":
		return nil, true
	}
	return nil, false
}
