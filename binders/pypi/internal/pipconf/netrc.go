package pipconf

import (
	"cmp"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
)

// Logins reads the user's netrc file, by host name. Its "default" entry is left
// out, since that would go to any host that a page links to.
func Logins() map[string]*url.Userinfo {
	text, _ := readText(expandHome(cmp.Or(os.Getenv("NETRC"), "~/.netrc"))) // as in pip, unreadable is empty
	return parseNetrc(text)
}

// netrcToken matches a comment line, a macro, a quoted word or a plain one.
var netrcToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^[ \t]*#.*|macdef\s(?:.*\S.*(?:\n|\z))*)|"((?:[^"\\]|\\.)*)"|(\S+)`)
})

func parseNetrc(text string) map[string]*url.Userinfo {
	logins := map[string]*url.Userinfo{}
	unescape := strings.NewReplacer(`\"`, `"`, `\\`, `\`)
	var keyword, machine, login, password string
	for _, token := range netrcToken().FindAllStringSubmatch(text, -1) {
		if token[1] != "" {
			continue
		}
		word := unescape.Replace(token[2]) + token[3]
		switch keyword {
		case "machine":
			machine, login, password = strings.ToLower(word), "", ""
		case "login", "user":
			login = word
		case "password":
			password = word
		case "account":
		default:
			if keyword = word; word == "default" {
				machine = ""
			}
			continue
		}
		keyword = ""
		if machine != "" && login+password != "" {
			logins[machine] = url.UserPassword(login, password)
		}
	}
	return logins
}
