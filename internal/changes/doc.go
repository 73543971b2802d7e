// Package changes finds what a run did to its writable grants, by comparing them
// before and after. It cannot tell the guest's writes from anyone else's.
package changes
