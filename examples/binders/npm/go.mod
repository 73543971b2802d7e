module github.com/capbroker/capbroker/examples/binders/npm

go 1.26.3

require (
	deps.dev/util/semver v0.0.0-20260727054525-2946ae4a6141
	github.com/git-pkgs/purl v0.3.0
	github.com/opencontainers/go-digest v1.0.0
	github.com/capbroker/capbroker v0.0.0
	golang.org/x/sync v0.25.0
	gopkg.in/ini.v1 v1.68.0
)

require (
	github.com/git-pkgs/vers v0.7.2 // indirect
	github.com/gowebpki/jcs v1.0.2 // indirect
	github.com/package-url/packageurl-go v0.1.7 // indirect
)

replace github.com/capbroker/capbroker => ../../..
