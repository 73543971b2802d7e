package binder

import "strings"

// Redact removes from a locator the parts of a URL that can hold a credential:
// its user information and its query.
func Redact(locator string) string {
	prefix, url, isURL := strings.Cut(locator, "://")
	if !isURL {
		return locator
	}
	url, fragment, hasFragment := strings.Cut(url, "#")
	url, _, _ = strings.Cut(url, "?")
	host, _, _ := strings.Cut(url, "/")
	url = url[strings.LastIndex(host, "@")+1:]
	if hasFragment {
		url += "#" + fragment
	}
	return prefix + "://" + url
}

// Normalize trims a locator and puts its scheme in lower case.
func Normalize(locator string) string {
	locator = strings.TrimSpace(locator)
	if scheme, rest, ok := strings.Cut(locator, ":"); ok {
		return strings.ToLower(scheme) + ":" + rest
	}
	return locator
}
