package ledger

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/capbroker/capbroker/authority"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/observe"
	"github.com/capbroker/capbroker/receipts"
	"github.com/capbroker/capbroker/workload"
)

func TestEachFilterTakesWhatPeopleType(t *testing.T) {
	t.Parallel()
	l, dependency := open(t, t.TempDir()), digest.FromString("dependency")
	image, call, lost := completed("image"), completed("call"), interrupted("lost")
	image.Locator = "oci:reg.example:5000/team/app:1.2"
	image.Materials[0].PURL = "pkg:oci/app@" + string(image.BindingDigest) + "?repository_url=reg.example:5000%2Fteam%2Fapp"
	image.Observed.Hosts = []observe.Contact{
		{Destination: "api.example.com:443", Outcome: "reached", Addresses: []string{"[2001:db8::1]:443"}},
		{Destination: "Evil.Example:80", Outcome: "refused"},
	}
	call.Locator, call.Substrate, call.Actor, call.RunID, call.ThreadID = "pypi:PyJWT[crypto]>=2", "pypi", "bot", "r,1", "t"
	call.Approval.Approver, call.Policy = "alice", &receipts.Decision{Digest: digest.FromString("policy")}
	call.Ability, call.Grants.Mounts = &receipts.Ability{ID: "auth/sign", Version: "1.0.0"}, []authority.Mount{{Writable: true}}
	call.Materials = []workload.Material{
		{Role: workload.Dependency, PURL: "pkg:pypi/foo-bar@2.0%2Bcpu?file_name=x.whl"},
		{Role: workload.Dependency, PURL: "pkg:pypi/six@1.0", Digest: dependency},
		{Role: workload.Dependency, PURL: "pkg:npm/%40scope/pad@1.0.0"},
		{Role: workload.Runtime, PURL: "pkg:generic/cpython@3.13.1"},
	}
	call.Conclude(receipts.Rejected, "policy_denied", call.StartedAt)
	lost.Grants.Net = []authority.Destination{{Host: "api.example.com"}}
	hub, noisy := completed("hub"), completed("noisy")
	hub.Locator, hub.ImmutableArtifact, hub.State = "oci:alpine", "oci:docker.io/library/alpine@"+string(hub.BindingDigest), receipts.Cancelled
	hub.Materials[0].PURL = "pkg:oci/alpine@" + string(hub.BindingDigest) + "?repository_url=docker.io%2Flibrary%2Falpine"
	noisy.Locator, noisy.State, noisy.Observed.HostsOmitted = "pypi:Python_Slugify==8", receipts.Failed, 1
	noisy.Materials = []workload.Material{{PURL: "pkg:pypi/certifi@2024.2.2"}, {PURL: "pkg:pypi/early@3.0.0rc1"}, {PURL: "pkg:pypi/late@3.0.post1"}}
	must(t, l.AppendAll([]*receipts.Receipt{image, call, lost, hub, noisy}))

	for want, forms := range map[string][]string{
		"call": {
			"actor=bot", "actor=nobody&actor=b*", "approver=alice", "state=Refused", "reason=policy-denied", "substrate=PyPI", "runId=r,1", "threadId=t",
			"locator=pypi:PyJWT", "locator=pypi:pyjwt", "locator=auth/sign", "locator=auth/sign@1.0.0", "locator=pypi:PyJ*", "effect=filesystem.write",
			"package=Foo.Bar", "package=foo_bar==2.0%2Bcpu", "package=six == 1.0.0", "package=pypi:six@1", "package=pkg:pypi/six@1.0?file_name=y",
			"package=dist/six-1.0-py2.py3-none-any.whl", "package=six==1.*", "package=@scope/pad", "package=npm:@scope/pad@1.0.0", "package=cpython@3.13.*",
			"package=foo-bar==2.0", "package=foo-bar==2.0.0%2Bcpu", "package=six==v1.0", "package=@scope/pad@1", "package=npm:@scope/pad@1.x", "package=cpython@3.13",
			"digest=" + string(dependency), "digest=" + strings.ToUpper(dependency.Encoded()[:12]), "policy=" + string(call.Policy.Digest),
		},
		"image": {
			"locator=oci:reg.example:5000/team/app", "locator=" + image.ImmutableArtifact, "package=app", "package=oci:reg.example:5000/team/app",
			"package=app:1.2", "host=2001:db8:0::1", "state=completed&host=API.example.com.",
			"package=team/app", "package=team/app:1.2",
		},
		"hub": {
			"package=alpine:latest", "package=library/alpine", "package=docker.io/alpine", "package=docker.io/library/alpine:latest",
			"locator=oci:docker.io/library/alpine", "locator=OCI:alpine",
		},
		"noisy": {
			"blocked=unlisted.example", "locator=pypi:python-slugify", "locator=pypi:python.slugify==8", "package=certifi==2024.02.02",
			"package=early==3.0-RC.1", "package=early==3.0.*", "package=late==3.0.0.post1", "package=late==3-1",
		},
		"noisy image": {"blocked=evil.example", "blocked=*"},
		"lost image":  {"host=api.example.com:443", "host=*.example.com", "state=completed,unknown", "state=ran&actor=&page=2&host=*", "host=*.example.com."},
		"lost":        {"effect=network.connect", "reason=interrupted"},
		"": {
			"actor=bo", "package=six==1.1", "package=foo", "package=npm:six", "package=app:1.3", "host=evil.example", "host=example.com",
			"host=api.example.com:8443", "actor=bot&state=ran", "until=2026-02-28", "package=foo-bar==2.0%2Bcu1", "package=early==3.0", "package=late==3",
			"package=cpython==3.13", "package=cpython@3.1", "package=app:latest", "host=unlisted.example",
		},
	} {
		for _, form := range forms {
			values, err := url.ParseQuery(form)
			must(t, err)
			filter, err := ParseFilter(values, epoch())
			must(t, err)
			entries, err := listAll(l, Query{Filter: filter})
			if got := strings.Join(idsOf(entries), " "); err != nil || got != want {
				t.Errorf("%s lists %q, %v; want %q", form, got, err, want)
			}
		}
	}
	if got := (Filter{Package: []string{"SIX"}}).Materials(call); len(got) != 1 || got[0].Digest != dependency {
		t.Errorf("the materials named are %v", got)
	}
}

func TestTimes(t *testing.T) {
	now := time.Date(2026, 3, 10, 0, 30, 0, 0, time.FixedZone("CET", 3600))
	for text, want := range map[string]string{
		"7d": "03-02T23:30 03-02T23:30", "2 Weeks ago": "02-23T23:30 02-23T23:30", "1h30m": "03-09T22:00 03-09T22:00",
		"today": "03-09T23:00 03-10T23:00", "Yesterday": "03-08T23:00 03-09T23:00", "2026-03-01": "02-28T23:00 03-01T23:00",
		"2026-03-01 09:00": "03-01T08:00 03-01T08:00", "2026-03-01t09:00:00.5z": "03-01T09:00 03-01T09:00",
		"2026-03-01T09:00-05:00": "03-01T14:00 03-01T14:00", "2026-03-01 09:00:00 CET": "03-01T08:00 03-01T08:00",
	} {
		filter, err := ParseFilter(url.Values{"since": {text}, "until": {text}}, now)
		if got := filter.Since.UTC().Format("01-02T15:04 ") + filter.Until.UTC().Format("01-02T15:04"); err != nil || got != want {
			t.Errorf("%s: %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestAValueThatCouldMatchNothingIsRefused(t *testing.T) {
	for name, values := range map[string][]string{
		"since": {"7", "-1h", "3/1/2026", "2026-02-30", "2026-03-01 09:00 PST", "999999999w"}, "state": {"done"}, "actor": {" "},
		"digest": {"abc", "sha512:0123456789"}, "host": {"https://example.com/", "https://*.example.com", "*.a.com,*.b.com"}, "effect": {"network"},
		"package": {"six>=1", "six 1.0", "pad@^1", "pad@latest", "six==", "six-1.0.tar.gz", "six.whl"}, "reason": {"denied", "timeout,timed_out"},
	} {
		for _, value := range values {
			wantFault(t, new(Filter).Set(name, value, epoch()), fault.Usage, fmt.Sprintf("%s cannot be %q", name, strings.TrimSpace(value)))
		}
	}
	wantFault(t, json.Unmarshal([]byte(`{"since":"soon"}`), new(Filter)), fault.Usage, "since cannot be")
	_, err := Filter{Since: epoch(), Until: epoch()}.conditions()
	wantFault(t, err, fault.Usage, "is not before")
}

func TestEveryReasonCanBeAskedFor(t *testing.T) {
	declared := regexp.MustCompile(`\b(?:Code|Ending|ExceptionKind|Reason) += "(\w+)"`)
	var found []string
	for _, folder := range []string{"fault", "isolation", "workload", "receipts", "binder/registry"} {
		files, err := filepath.Glob(filepath.Join("../..", folder, "*.go"))
		must(t, err)
		for _, file := range files {
			for _, match := range declared.FindAllSubmatch(readFile(t, file), -1) {
				found = append(found, string(match[1]))
			}
		}
	}
	if found = slices.Compact(slices.Sorted(slices.Values(found))); strings.Join(found, " ") != knownReasons {
		t.Errorf("knownReasons should be %v", found)
	}
}

func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"7d", "2026-03-01 09:00 UTC", "pkg:npm/%40a/b@1?x=y", "a-1-py3-none-any.whl", "*.a*", "oci:h:1/a@sha256:0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		termReader{packages: map[string][]string{}}.addReceipt(&receipts.Receipt{Locator: text, Materials: []workload.Material{{PURL: text}}}, func(int, ...string) {})
		for _, option := range FilterOptions() {
			var filter Filter
			if filter.Set(option.Name, text, epoch()) != nil || option.values == nil {
				continue
			}
			conditions, err := filter.conditions()
			if err != nil || len(conditions) != 1 {
				t.Fatalf("%s takes %q, and then gives %v, %v", option.Name, text, conditions, err)
			}
			conditions[0].takes(text)
		}
	})
}
