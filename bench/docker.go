package main

func dockerCases() []benchCase {
	return []benchCase{{
		name: "on-docker", what: "Warm `cap run --isolation docker` of busybox `echo`", peer: "`docker run`, hardened",
		target: 1.1, turns: 50, want: greeting, needsDocker: true,
		sides: func(s *stage) (side, side) {
			return s.command(s.cap, "run", "oci:"+s.busybox(), "--isolation", "docker", "--approve", "--", "echo", greeting), s.dockerEcho(s.busybox())
		},
	}}
}
