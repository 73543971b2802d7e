// Package workload describes what runs, as pure data: content by digest, an
// argv, an environment and a calling convention. It holds no host path and no
// security setting.
package workload
