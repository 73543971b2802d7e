// Package tomlfile reads the TOML files that users write.
package tomlfile
