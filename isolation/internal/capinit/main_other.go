//go:build !linux

package main

func main() { panic("capinit runs only in a Linux container") }
