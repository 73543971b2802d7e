// Package events reads the log as CloudEvents, by position, for streams and for
// sinks that deliver each event at least once.
package events
