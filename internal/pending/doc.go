// Package pending keeps the arguments, variables and input of refused calls for a while, so
// that an approver can read what receipts hold only as digests.
package pending
