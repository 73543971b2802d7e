package guest

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func init() {
	if len(os.Args) == 0 || !strings.HasSuffix(os.Args[0], Name) {
		return
	}
	for _, step := range os.Args[1:] {
		text, err := take(step)
		var errno uint32
		if err != nil {
			text, errno = err.Error(), 1
		}
		header := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, errno), uint32(len(text)))
		_, _ = os.Stdout.Write(append(header, text...))
	}
	syscall.Exit(0)
}

func take(step string) (text string, err error) {
	verb, argument := split(step)
	number, _ := strconv.Atoi(argument)
	switch verb {
	case Say:
		return argument, nil
	case Warn:
		_, err = os.Stderr.WriteString(argument)
	case Arguments:
		return strings.Join(os.Args, "\x00") + "\x00", nil
	case Variables:
		return strings.Join(os.Environ(), "\x00") + "\x00", nil
	case Stdin:
		return asText(io.ReadAll(os.Stdin))
	case Descriptors:
		return inherited(), nil
	case Read:
		return asText(os.ReadFile(argument))
	case Write:
		err = os.WriteFile(argument, []byte(Written), 0o644)
	case Hog:
		err = hog(number)
	case Sleep:
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
		time.Sleep(time.Duration(number) * time.Millisecond)
	case Flood:
		for block := make([]byte, 64<<10); err == nil; {
			_, err = os.Stdout.Write(block)
		}
		syscall.Exit(1)
	case Exit:
		syscall.Exit(number)
	case Crash:
		crash()
	case Exists:
		_, err = os.Lstat(argument)
	case Link:
		return os.Readlink(argument)
	case Folder:
		return os.Getwd()
	case Fill:
		return fill(argument)
	case Writable:
		return writableMounts()
	case Dial:
		return dial(argument)
	case Loopback:
		err = loopback()
	case Routes:
		return routes()
	case Syscalls:
		return unfiltered(), nil
	case Fork:
		return strconv.Itoa(forkMany(number)), nil
	case Orphan:
		err = orphan()
	case Spin:
		return spin(time.Duration(number) * time.Millisecond), nil
	case CPUs:
		return usableCPUs()
	case Reply:
		err = reply()
	default:
		err = errors.New("no such step")
	}
	return "", err
}

func asText(content []byte, err error) (string, error) { return string(content), err }

func dial(address string) (string, error) {
	const patience = 10 * time.Second
	conn, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	// To have connected is the finding, whatever is then said.
	said, _ := io.ReadAll(io.LimitReader(conn, 1024))
	return string(said), nil
}

func loopback() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	return conn.Close()
}

func reply() error {
	input, err := io.ReadAll(os.NewFile(3, "input"))
	if err == nil {
		_, err = fmt.Fprintf(os.NewFile(4, "reply"), `{"value":%s}`, input)
	}
	return err
}
