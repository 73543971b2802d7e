// Package lockfile reads and writes cap.lock, which pins locators to digests.
package lockfile
