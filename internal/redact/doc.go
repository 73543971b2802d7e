// Package redact keeps secret values out of text and streams. It catches
// accidents: code that holds a value can always disguise it.
package redact
