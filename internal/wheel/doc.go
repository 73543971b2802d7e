// Package wheel reads Python wheels and installs them as pip would, without
// running any of their code.
package wheel
