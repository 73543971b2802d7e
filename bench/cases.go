package main

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

const (
	greeting  = "hello"
	mebibytes = 1024
)

func cases() []benchCase {
	return append([]benchCase{{
		name: "echo-docker", what: "Warm `cap run` of busybox `echo`", peer: "`docker run`, hardened",
		target: 1.0 / 10, goal: 1.0 / 12, turns: 30, want: greeting, needsDocker: true,
		sides: func(s *stage) (side, side) { return s.capEcho(s.busybox()), s.dockerEcho(s.busybox()) },
	}, {
		name: "echo-runc", what: "Warm `cap run` of busybox `echo`", peer: "`runc run`",
		target: 0.8, turns: 200, want: greeting,
		sides: func(s *stage) (side, side) { return s.capEcho(s.busybox()), s.runcEcho() },
	}, {
		name: "echo-bwrap", what: "Warm `cap run` of busybox `echo`", peer: "bubblewrap",
		turns: 200, want: greeting,
		sides: func(s *stage) (side, side) { return s.capEcho(s.busybox()), s.bubblewrapEcho() },
	}, {
		name: "policy", what: "Warm `cap run` of busybox `echo`, under 100 rules that read provenance", peer: "the same, under the default 6",
		turns: 300, want: greeting,
		sides: func(s *stage) (side, side) { return s.echoUnderRules(100), s.echoUnderRules(6) },
	}, {
		name: "api-back-to-back", what: "`broker.Run` of busybox `echo`, back to back", peer: "bubblewrap",
		turns: 10, burst: 30, want: greeting,
		sides: func(s *stage) (side, side) { return s.brokerEcho(), s.bubblewrapEcho() },
	}, {
		name: "api-apart", what: "`broker.Run` of busybox `echo`, 100 ms apart", peer: "bubblewrap",
		turns: 50, want: greeting,
		sides: func(s *stage) (side, side) {
			return s.brokerEcho().after(pause), s.bubblewrapEcho().after(pause)
		},
	}, {
		name: "inflection-warm", what: "Warm `inflection` call", peer: "`uv run --with`, cached, unconfined",
		target: 0.8, turns: 100, want: "HelloWorld",
		sides: func(s *stage) (side, side) { return s.capCall(camelize()), s.uvCall(camelize()) },
	}, {
		name: "pandas-new-home", what: "Cold pandas call, new `CAP_HOME`", peer: "`uv run --with`, cold",
		target: 1, turns: 5, want: "42",
		sides: func(s *stage) (side, side) {
			return s.capCall(toNumeric()).after(s.emptyHome), s.uvCall(toNumeric()).after(s.emptyUVCache)
		},
	}, {
		name: "pandas-with-runtime", what: "Cold pandas call, Python already captured", peer: "`uv run --with`, cold",
		target: 1, turns: 5, want: "42",
		sides: func(s *stage) (side, side) {
			return s.capCall(toNumeric()).after(s.homeWithRuntime), s.uvCall(toNumeric()).after(s.emptyUVCache)
		},
	}, {
		name: "wasm", what: "Warm `cap run` of a small WASM module", peer: "`cap version`",
		target: 2.5, turns: 200, want: greeting,
		sides: func(s *stage) (side, side) {
			return s.command(s.cap, "run", "wasm:"+s.module(), "--", "echo", greeting), s.version()
		},
	}, {
		name: "stream", what: "1 GiB through stdin and stdout", peer: "the same pipe into `sha256sum`",
		target: 1.3, turns: 3, want: fmt.Sprint(mebibytes << 20),
		sides: func(s *stage) (side, side) {
			return s.pipeZeros(`"$@" | wc -c`, s.cap, "run", "oci:"+s.busybox(), "--approve", "--", "cat"),
				s.pipeZeros("sha256sum").printing(sumOfZeros())
		},
	}}, slices.Concat(dockerCases(), kubernetesCases(), findCases(), servedCases(), queryCases(), bundleCases(), binderCases(),
		computeCases(), imageCases(), closureCases(), payloadCases(), workflowCases(), sweepCases())...)
}

// pipeZeros feeds a shell pipeline, which has args as its "$@".
func (s *stage) pipeZeros(pipeline string, args ...string) side {
	script := fmt.Sprintf("dd if=/dev/zero bs=1M count=%d status=none | %s", mebibytes, pipeline)
	return s.command(append([]string{"bash", "-o", "pipefail", "-c", script, "bash"}, args...)...)
}

func sumOfZeros() string {
	hash, block := sha256.New(), make([]byte, 1<<20)
	for range mebibytes {
		hash.Write(block)
	}
	return fmt.Sprintf("%x  -", hash.Sum(nil))
}
