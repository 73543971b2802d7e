name: version/compare
version: 1.0.0
description: Compare two semantic versions to tell which is newer.
tags: [semver, release, older, greater, precedence, order, prerelease]
inputs:
  - name: version
    type: string
    required: true
    description: A version, as 1.2.3 or v2.0.0-rc.1.
  - name: other
    type: string
    required: true
    description: The version to compare it with.
outputs:
  - name: order
    type: integer
    required: true
    description: Below zero if version is older than other, and above if it is newer.
    schema: {enum: [-1, 0, 1]}
  - name: newest
    type: string
    required: true
    description: The newer of the two.
behavior: {deterministic: true, idempotent: true}
examples:
  - input: {version: "1.9.0", other: "1.10.0-rc.1"}
    output: {order: -1, newest: "1.10.0-rc.1"}
run: {module: identifiers, function: compare_versions, requires: ["semver==3.2.1"]}
