// Package policy answers allow, needs approval or deny, from rules in Cedar and a
// floor that no rule lifts. What no rule permits is denied.
package policy
