// Package rawjson reads and writes the JSON of a server's messages, which can hold
// many megabytes, with one scan each way.
package rawjson
