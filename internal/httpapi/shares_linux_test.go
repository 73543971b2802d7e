package httpapi

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestBodiesAreChargedAsTheyArrive(t *testing.T) {
	s := serve(t, Config{})
	for range 20 {
		idle, err := net.Dial("tcp", s.listener.Addr().String())
		s.ok(err)
		defer idle.Close()
		fmt.Fprintf(idle, "POST /v1/execute HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
			"Transfer-Encoding: chunked\r\nExpect: 100-continue\r\n\r\n", s.bot.Token)
		line, err := bufio.NewReader(idle).ReadString('\n')
		s.ok(err)
		s.holds(line, "100 Continue")
	}
	large := slugify + strings.Repeat(" ", 2*freeBodyBytes)
	s.raw(200, s.bot, "POST /v1/execute", large)

	if !s.bodies.take("bot", mostBodyBytesEach) {
		t.Fatalf("%d bytes are still charged", s.bodies.taken())
	}
	s.raw(429, s.bot, "POST /v1/execute", large)
	s.raw(429, s.bot, "POST /mcp", large)
	s.raw(200, s.bot, "POST /v1/execute", slugify)
	s.raw(200, s.other, "POST /v1/execute", large)
}

func TestStreamsAreSharedOut(t *testing.T) {
	s := serve(t, Config{})
	for range mostStreamsEach {
		response := s.open(s.bot, "GET /v1/events", "")
		defer response.Body.Close()
		s.holds(response.Status, "200")
	}
	s.raw(http.StatusTooManyRequests, s.bot, "GET /v1/events", "")
	response := s.open(s.other, "GET /v1/events", "")
	defer response.Body.Close()
	s.holds(response.Status, "200")
}
