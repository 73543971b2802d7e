// Package linereader splits a stream of messages into lines, in bounded memory.
package linereader
