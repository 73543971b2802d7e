//go:build linux

// Guest does one thing that a test asks for. It prints why and exits 1 if it cannot.
package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func main() {
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func number(text string) int {
	n, _ := strconv.ParseInt(text, 0, 64)
	return int(n)
}

func run(command string, args []string) (err error) {
	switch command {
	case "echo":
		fmt.Println(strings.Join(args, " "))
	case "cat":
		if slices.Contains(args, "announce") {
			fmt.Println("reading")
		}
		_, err = io.Copy(os.Stdout, os.Stdin)
	case "exit":
		os.Exit(number(args[0]))
	case "env":
		fmt.Println(strings.Join(os.Environ(), "\n"))
	case "id":
		dir, _ := os.Getwd()
		name, _ := os.Hostname()
		fmt.Println(os.Getuid(), os.Getgid(), dir, name)
	case "read":
		var content []byte
		content, err = os.ReadFile(args[0])
		fmt.Printf("%s", content)
	case "write":
		err = os.WriteFile(args[0], []byte(args[1]), 0o644)
	case "fill":
		err = fill(args[0], number(args[1]))
	case "chmod":
		err = syscall.Chmod(args[0], uint32(number(args[1])))
	case "readlink":
		var target string
		target, err = os.Readlink(args[0])
		fmt.Println(target)
	case "dial":
		var conn net.Conn
		network := map[bool]string{true: "unix", false: "tcp"}[strings.HasPrefix(args[0], "/")]
		if conn, err = net.DialTimeout(network, args[0], 5*time.Second); err == nil && len(args) > 1 {
			_, err = io.Copy(os.Stdout, conn)
		}
	case "loopback":
		err = loopback()
	case "syscall":
		err = rawCall(args)
	case "flood":
		err = fill("/dev/stdout", number(args[0]))
	case "hog":
		held := bytes.Repeat([]byte{1}, number(args[0]))
		time.Sleep(time.Duration(number(args[1])) * time.Millisecond)
		fmt.Println(len(held))
	case "sleep":
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
		time.Sleep(time.Hour)
	case "spawn":
		err = spawn(number(args[0]))
	case "linger":
		// It leaves a child in a session of its own, says so, and ignores every request to stop.
		if err = spawn(1); err == nil {
			fmt.Println("lingering")
			err = run("sleep", nil)
		}
	case "reply":
		err = reply(args)
	default:
		err = fmt.Errorf("no command %q", command)
	}
	return err
}

func fill(path string, size int) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	block := make([]byte, 1<<20)
	for i := range block {
		block[i] = byte(i)
	}
	for ; err == nil && size > 0; size -= len(block) {
		_, err = file.Write(block[:min(size, len(block))])
	}
	return err
}

func loopback() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		_, err = net.Dial("tcp", listener.Addr().String())
	}
	return err
}

func rawCall(args []string) error {
	var words [4]uintptr
	for i, arg := range args {
		words[i] = uintptr(number(arg))
	}
	if _, _, errno := syscall.Syscall(words[0], words[1], words[2], words[3]); errno != 0 {
		return errno
	}
	return nil
}

func spawn(count int) error {
	for range count {
		child := exec.Command(os.Args[0], "sleep")
		child.Stdout = os.Stdout
		child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		if err := child.Start(); err != nil {
			return err
		}
	}
	return nil
}

// reply answers a call with its argument, or else with its input as the value.
func reply(args []string) error {
	input, err := io.ReadAll(os.NewFile(3, "input"))
	answer := `{"value":` + string(input) + `}`
	if len(args) > 0 {
		answer = args[0]
	}
	if err == nil {
		fmt.Println("called")
		_, err = io.WriteString(os.NewFile(4, "reply"), answer)
	}
	return err
}
