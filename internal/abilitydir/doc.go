// Package abilitydir reads an ability's folder: its capability.yaml, and its files
// as one layer. Nothing in a folder is trusted.
package abilitydir
