// Package installed finds the CPython that is installed on the host, tells
// cheaply when it has changed, and captures it as an image.
package installed
