package bind

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// evidence says what was checked, and each way in which the result may differ from what its authors expect.
func (s *session) evidence(installs []*install) []string {
	checked := map[string]int{}
	var remarks []string
	for _, i := range installs {
		remark := func(format string, args ...any) {
			remarks = append(remarks, i.String()+" "+fmt.Sprintf(format, args...))
		}
		checked[i.Checked]++
		if i.Deprecation != "" {
			remark("is deprecated: %.200q", i.Deprecation)
		}
		if len(i.InstallScripts) > 0 {
			remark("has install scripts, which were not run: %s", strings.Join(i.InstallScripts, ", "))
		}
		if !s.runtime.Supports(i.Manifest) {
			remark("is for Node %.80q, not %s", i.Engine, s.runtime.Node)
		}
		if len(i.Bundled) > 0 {
			remark("bundles %.400q in its own tarball", i.Bundled)
		}
		if i.Contents.Shrinkwrap {
			remark("has an npm-shrinkwrap.json, which was not followed")
		}
	}
	lines := []string{fmt.Sprintf("installed %s beside %s, and ran no package's code", installs[0].Manifest, s.runtime.Platform)}
	for _, against := range slices.Sorted(maps.Keys(checked)) {
		lines = append(lines, fmt.Sprintf("%d of %d tarballs match %s", checked[against], len(installs), against))
	}
	if s.req.NoDeps {
		lines = append(lines, "its dependencies were left out, as asked")
	}
	slices.Sort(remarks)
	return slices.Concat(lines, slices.Compact(remarks), s.notes)
}
