package main

import (
	"bufio"
	"cmp"
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
)

// floorResult is the file, in the floor server's folder, that it answers with.
const floorResult = "result.json"

// floor is less than any served call can do. It checks no token, binds and judges nothing,
// and runs no guest. It answers with the result of a real call, which is made once.
func (s *stage) floor(via string) side {
	request := echoRequest("wasm:" + s.module())
	execute := s.executor(via, request)
	if s.err != nil {
		return side{}
	}
	result, err := execute()
	encoded, unencodable := json.Marshal(result)
	cmd := exec.Command(s.keep(os.Executable()), "-floor")
	cmd.Dir = s.folder("floor")
	if !s.check(cmp.Or(err, unencodable, os.WriteFile(cmd.Dir+"/"+floorResult, encoded, 0o600))) {
		return side{}
	}
	if via == viaRPC {
		return outputOf(s.overLines(s.lines, cmd, request))
	}
	return outputOf(s.overHTTP(cmd, "", request))
}

// floorServer syncs an intent, has another process echo a byte, and signs and syncs a receipt.
type floorServer struct {
	result    broker.Result
	key       ed25519.PrivateKey
	log       *os.File
	toGuest   io.Writer
	fromGuest io.Reader
}

// serveFloor speaks JSON-RPC on its standard streams if it has no address.
func serveFloor(ctx context.Context, address string) error {
	var f floorServer
	var errs [4]error
	guest := exec.CommandContext(ctx, "cat")
	f.toGuest, errs[0] = guest.StdinPipe()
	f.fromGuest, errs[1] = guest.StdoutPipe()
	_, f.key, errs[2] = ed25519.GenerateKey(nil)
	f.log, errs[3] = os.OpenFile("log", os.O_CREATE|os.O_WRONLY|syscall.O_DSYNC, 0o600)
	encoded, readErr := os.ReadFile(floorResult)
	if err := cmp.Or(cmp.Or(errs[:]...), readErr, json.Unmarshal(encoded, &f.result), guest.Start()); err != nil {
		return err
	}
	if address == "" {
		return f.serveLines()
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, `{"URL": "http://%s"}`, listener.Addr())
	server := &http.Server{Handler: &f, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // the client reports a server that has gone
	<-ctx.Done()
	return nil
}

func (f *floorServer) serveLines() error {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var message struct {
			ID     int
			Params ops.ExecuteRequest
		}
		if err := json.Unmarshal(lines.Bytes(), &message); err != nil {
			return err
		}
		reply, err := f.call()
		if err != nil {
			return err
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%d,"result":%s}`+"\n", message.ID, reply)
	}
	return nil
}

func (f *floorServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	malformed := json.NewDecoder(r.Body).Decode(new(ops.ExecuteRequest))
	reply, err := f.call()
	if err = cmp.Or(malformed, err); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(reply)))
	_, _ = w.Write(reply)
}

func (f *floorServer) call() ([]byte, error) {
	intent, err := f.result.Receipt.Encode()
	if err == nil {
		_, err = f.log.WriteAt(intent, 0)
	}
	if err == nil {
		_, err = f.toGuest.Write([]byte{0})
	}
	if err == nil {
		_, err = f.fromGuest.Read(make([]byte, 1))
	}
	if err != nil {
		return nil, err
	}
	receipt, err := f.result.Receipt.Canonical()
	if err == nil {
		_, err = f.log.WriteAt(append(receipt, ed25519.Sign(f.key, receipt)...), int64(len(intent)))
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(&f.result)
}
