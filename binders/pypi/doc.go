// Package pypi binds Python packages: it resolves a requirement to exact wheels
// for one pinned interpreter, and finds the function or script to run, without
// running any code of the packages.
//
// It takes these locators:
//
//	pypi:inflection
//	pypi:pyjwt[crypto]>=2,<3
//	pypi:inflection@0.5.1
//	pypi:inflection==0.5.1@sha256:…
//	pypi:./dist/app-1.0-py3-none-any.whl
//	pkg:pypi/inflection@0.5.1
package pypi
