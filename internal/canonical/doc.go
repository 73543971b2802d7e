// Package canonical gives JSON the one form of RFC 8785, in which it is digested and signed.
package canonical
