// Package wheel reads Python wheels and lays their files out as pip would,
// without running any of their code.
package wheel
