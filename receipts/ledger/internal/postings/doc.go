// Package postings is the file format of the log's index. A segment never
// changes. For a stretch of records, it has each one's time and, for each term of
// each field, the records that have the term.
//
// The file is a table of offsets and then blocks, each ending in an HMAC of its
// number and content. A term can be in only one block, so a reader that has
// checked that block knows that nothing was added to it and nothing left out.
package postings
