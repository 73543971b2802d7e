//go:build e2e

package e2e

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capbroker/capbroker/receipts"
)

func TestDockerGivesTheNativeBackendsDigests(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	u := newDockerUser(t, ordinary)
	for _, call := range [][]string{
		{"pypi:inflection==0.5.1", "--symbol", "camelize", "--input", `["hello_world"]`},
		{image, "--env", "A=b", "--", "sh", "-c", "busybox id -u; busybox id -g; busybox hostname; busybox env; busybox stat -c '%a %u %Y' /bin/busybox; cat /bin/busybox"},
	} {
		on := func(backend string) receipts.Receipt {
			return u.run(0, append([]string{"--approve", "--isolation", backend}, call...)...).Receipt
		}
		native, docker := on("linux"), on("docker")
		equal(t, "the backends", native.Isolation+" "+docker.Isolation, "linux docker")
		equal(t, "the binding's digest", docker.BindingDigest, native.BindingDigest)
		equal(t, "the output's digest", docker.OutputDigest, native.OutputDigest)
		contains(t, "the upstream receipt", string(docker.UpstreamReceipt), u.lastContainer())
	}
	equal(t, "what is left", u.left(), "")
}

func TestDockerMountsAsTheCaller(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	asEachAccount(t, func(t *testing.T, account string) {
		u := newDockerUser(t, account)
		in, out := filepath.Join(u.dir, "mes données, 1"), filepath.Join(u.dir, "out")
		check(t, os.Mkdir(in, 0o700))
		check(t, os.Mkdir(out, 0o700))
		check(t, os.WriteFile(filepath.Join(in, "private"), []byte("text"), 0o600))
		call := []string{image, "--approve", "--mount", in + ":/in", "--mount", out + ":/tmp/out:rw", "--", "sh", "-c", "cat /in/private >/tmp/out/copy; ! touch /in/new"}
		if account == root {
			contains(t, "the refusal", u.run(125, call...).Error.Message, in+" with Docker: only root can use it")
		}
		tool(t, "chown", "-R", ordinary+":", in, out)
		equal(t, "the changes", len(u.run(0, call...).Receipt.Observed.Files), 1)
		equal(t, "the copy", tool(t, "stat", "-c", "%U %s", filepath.Join(out, "copy")), ordinary+" 4")
		contains(t, "the refusal", u.run(126, image, "--approve", "--mount", filepath.Dir(u.socket)+":/e").Error.Message, "can start programs")
	})
}

// The engine and cap see different folders at one path, as when cap runs in a container.
func TestDockerRefusesAMountThatTheEngineSeesDifferently(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	u := newDockerUser(t, root)
	check(t, os.Mkdir(filepath.Join(u.dir, "data"), 0o755))
	for folder, want := range map[string]string{"data": "the engine has another file at that path", "data/inner": "the engine does not see it"} {
		refused := expect(t, 125, u.command("unshare", "--mount", "sh", "-c", `mount -t tmpfs none data && mkdir data/inner && exec "$@"`, "sh",
			capPath, "--output", "json", "run", image, "--approve", "--mount", "./"+folder+":/data", "--", "echo"))
		contains(t, "the refusal", decode[document](t, refused).Error.Message, want)
	}
}

func TestDockerTunnelsToTheProxy(t *testing.T) {
	t.Parallel()
	const secret = "tok-81f0c2d4-real"
	image, _ := pushBusybox(t, startRegistry(t))
	granted, other := listen(t, httptest.NewServer), listen(t, httptest.NewServer)
	script := fmt.Sprintf(`for i in 1 2 3; do wget -qO- --header "Authorization: $TOKEN" %s & done; wait; wget -qO- %s; http_proxy= wget -qO- %[1]s; true`, granted.URL, other.URL)
	result := newDockerUser(t, ordinary, "API_TOKEN="+secret).run(0, image, "--approve", "--secret", "TOKEN=env:API_TOKEN@"+granted.host, "--", "sh", "-c", script)
	equal(t, "answers", strings.Count(result.Stdout, "hello [cap-placeholder-"), 3)
	equal(t, "requests that arrived", granted.saw()+other.saw(), fmt.Sprintf("[%q %[1]q %[1]q][]", secret))
}

func TestDockersInitIsOutOfReach(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	u := newDockerUser(t, root)
	const script = `for signal in $(busybox seq 64); do kill -$signal 1; done
		for file in mem environ fd/0; do cat /proc/1/$file && echo read $file; done
		echo forged >/proc/1/fd/1 && echo wrote
		busybox renice -n 19 -p 1 && echo starved
		echo alive`
	equal(t, "stdout", u.run(0, image, "--approve", "--", "sh", "-c", script).Stdout, "alive\n")

	// A guest that ignores stdin leaves it for the next command.
	loop := `printf 'a\nb\n' | while read line; do "$@" $line; done`
	equal(t, "the loop's output", expect(t, 0, u.command("sh", "-c", loop, "sh", capPath, "run", image, "--approve", "--", "echo")), "a\nb\n")
}

// startGuest returns once the guest has printed a line.
func (u *dockerUser) startGuest(image, script string, flags ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd := u.command(append(append([]string{capPath, "run", image, "--approve"}, flags...), "--", "sh", "-c", script)...)
	stderr := new(bytes.Buffer)
	cmd.Stderr = stderr
	stdout, err := cmd.StdoutPipe()
	check(u.t, err)
	check(u.t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(u.t, err)
	return cmd, stderr
}

func (u *dockerUser) awaitNoContainer() {
	u.t.Helper()
	// The init would give up on a silent broker only after a minute.
	for giveUp := time.Now().Add(45 * time.Second); u.left() != ""; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(giveUp) {
			u.t.Fatalf("a container is still %s", u.left())
		}
	}
}

const stubbornGuest = "trap '' TERM HUP PIPE; echo up; busybox sleep 600"

func TestDockerLeavesNothingAfterKill9(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	u := newDockerUser(t, root, "API_TOKEN=tok-0a1b2c3d")

	running, _ := u.startGuest(image, stubbornGuest, "--timeout", "10m", "--secret", "TOKEN=env:API_TOKEN")
	if record := tool(t, "docker", "inspect", u.lastContainer()); strings.Contains(record, "tok-0a1b2c3d") || strings.Contains(record, "sleep 600") {
		t.Errorf("the engine knows the call:\n%s", record)
	}
	_, _ = running.Process.Kill(), running.Wait()
	u.awaitNoContainer()
	closed := query[[]receipts.Receipt](u.user, 0, "receipts", "list")
	equal(t, "the receipts", fmt.Sprintf("%d %s %s %s", len(closed), closed[0].State, closed[0].Reason, closed[0].Isolation), "1 failed interrupted docker")

	// It dies as it asks for the start, which the engine gets or does not.
	for _, started := range []bool{true, false} {
		cmd, asked, dead := u.command(capPath, "run", image, "--approve", "--", "echo"), make(chan bool), make(chan bool)
		u.mu.Lock()
		u.beforeStart = func() bool { close(asked); return <-dead }
		u.mu.Unlock()
		check(t, cmd.Start())
		<-asked
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if dead <- started; started {
			u.awaitNoContainer()
		}
	}
	equal(t, "what is left", u.left(), "created")
	u.run(0, image, "--approve", "--", "echo")
	equal(t, "what the next run leaves", u.left(), "")
	u.cap(0, "receipts", "verify")
}

func TestDockersDeadlineNeedsNoBroker(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	u := newDockerUser(t, root)
	cmd, _ := u.startGuest(image, stubbornGuest, "--timeout", "5s")
	tool(t, "kill", "-STOP", fmt.Sprint(cmd.Process.Pid))
	for strings.Contains(tool(t, "docker", "top", u.lastContainer()), "sleep") {
		time.Sleep(200 * time.Millisecond)
	}
	tool(t, "kill", "-CONT", fmt.Sprint(cmd.Process.Pid))
	_ = cmd.Wait()
	equal(t, "the exit status", cmd.ProcessState.ExitCode(), 124)
}

func TestAContainerThatIsKilledIsTheBackendsFailure(t *testing.T) {
	t.Parallel()
	image, _ := pushBusybox(t, startRegistry(t))
	u := newDockerUser(t, root)
	cmd, stderr := u.startGuest(image, stubbornGuest)
	tool(t, "docker", "kill", u.lastContainer())
	_ = cmd.Wait()
	equal(t, "the exit status", cmd.ProcessState.ExitCode(), 125)
	contains(t, "the message", stderr.String(), "it ended with status 137")
}
