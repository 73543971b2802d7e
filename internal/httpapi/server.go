package httpapi

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/events"
	"github.com/capbroker/capbroker/internal/fetch"
	"github.com/capbroker/capbroker/internal/mcp"
	"github.com/capbroker/capbroker/internal/tokens"
	"github.com/capbroker/capbroker/internal/web"
)

// Config is how to serve.
type Config struct {
	// Address is HOST:PORT. One that is not loopback needs TLS or UnsafePlainHTTP.
	Address           string
	CertFile, KeyFile string
	UnsafePlainHTTP   bool
	// Hosts are the names that a request may be for, besides localhost, IP
	// addresses and the certificate's.
	Hosts []string
	// PublicURL is where people reach the server, if not where it listens. Its host joins Hosts.
	PublicURL string
	// Drain is how long calls may go on once the server is told to stop.
	Drain time.Duration
	Sinks []events.Sink
	// MCP is served at /mcp, and closed by Serve.
	MCP *mcp.Server
	Log *slog.Logger
}

// A peer has this long to send a request, and to take each part of a response.
const (
	headerTimeout   = 10 * time.Second
	transferTimeout = time.Minute
	idleTimeout     = 2 * time.Minute
	// lastWords is for responses and events, once the last call has ended.
	lastWords = 2 * time.Second
)

// Server is a listening server.
type Server struct {
	config     Config
	broker     *broker.Broker
	service    *ops.Service
	tokens     *tokens.Keeper
	feed       *events.Feed
	deliveries []*events.Delivery
	listener   net.Listener
	// certificate is nil without TLS.
	certificate *certificate

	calls           calls
	metrics         metrics
	bodies, streams shares

	// life ends when the drain does, and every call with it.
	life     context.Context
	draining chan struct{}
	// admission guards working, which counts calls, drained and rest.
	admission sync.Mutex
	working   int
	drained   bool
	rest      *time.Timer
}

// Listen takes the address and the sinks. Serve must follow.
func Listen(b *broker.Broker, service *ops.Service, config Config) (_ *Server, err error) {
	s := &Server{config: config, broker: b, service: service, draining: make(chan struct{})}
	s.bodies = shares{mostInAll: mostBodyBytes, mostEach: mostBodyBytesEach}
	s.streams = shares{mostInAll: mostStreams, mostEach: mostStreamsEach}
	if err := config.checkAddress(); err != nil {
		return nil, err
	}
	if err := s.config.adoptPublicURL(); err != nil {
		return nil, err
	}
	if config.CertFile != "" {
		if s.certificate, err = loadCertificate(config); err != nil {
			return nil, fault.New(fault.Usage, "cannot load the TLS certificate: %w", err)
		}
	}
	if s.tokens, err = b.Tokens(); err != nil {
		return nil, err
	}
	if s.feed, err = b.Events(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.closeSinks()
		}
	}()
	for _, sink := range config.Sinks {
		if err := b.Parts().Registry.MayAudit(b.Parts().LocalUser); err != nil {
			return nil, err
		}
		delivery, err := s.feed.Open(sink)
		if err != nil {
			return nil, err
		}
		s.deliveries = append(s.deliveries, delivery)
	}
	if s.listener, err = net.Listen("tcp", config.Address); err != nil {
		return nil, fault.New(fault.Unavailable, "%w", err).WithHint("give another address with --listen")
	}
	return s, nil
}

func (c Config) checkAddress() error {
	host, _, err := net.SplitHostPort(c.Address)
	switch {
	case err != nil:
		return fault.New(fault.Usage, "%w", err).WithHint("give --listen as HOST:PORT")
	case (c.CertFile == "") != (c.KeyFile == ""):
		return fault.New(fault.Usage, "--tls-cert and --tls-key go together")
	case !fetch.IsLoopback(host) && c.CertFile == "" && !c.UnsafePlainHTTP:
		return fault.New(fault.Usage, "%s is not loopback, so tokens would cross the network in the clear", c.Address).
			WithHint("give --tls-cert and --tls-key, or --unsafe-plain-http behind a proxy that has TLS")
	}
	return nil
}

func (c *Config) adoptPublicURL() error {
	if c.PublicURL = strings.TrimSuffix(c.PublicURL, "/"); c.PublicURL == "" {
		return nil
	}
	public, err := url.Parse(c.PublicURL)
	if err != nil || public.Hostname() == "" || !slices.ContainsFunc([]string{"http://", "https://"}, func(scheme string) bool {
		return strings.EqualFold(c.PublicURL, scheme+public.Host)
	}) {
		return fault.New(fault.Usage, "--public-url is a scheme and a host, with no path").WithHint("give it as https://cap.example.com")
	}
	c.Hosts = append(slices.Clone(c.Hosts), public.Hostname())
	return nil
}

func (s *Server) closeSinks() {
	for _, delivery := range s.deliveries {
		_ = delivery.Close()
	}
}

// URL is where the server listens.
func (s *Server) URL() string {
	if s.certificate != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

func (s *Server) publicURL() string { return cmp.Or(s.config.PublicURL, s.URL()) }

// ConsoleURL is where a person signs in.
func (s *Server) ConsoleURL() string { return s.publicURL() + web.Root }

// Serve drains when stop ends, and cuts the drain short when ctx does. It returns
// once every call has its receipt.
func (s *Server) Serve(ctx, stop context.Context) (err error) {
	defer s.closeSinks()
	var endLife context.CancelFunc
	s.life, endLife = context.WithCancel(ctx)
	defer endLife()
	closing, endClosing := context.WithCancel(context.WithoutCancel(ctx))
	defer endClosing()
	server := &http.Server{
		Handler: s.handler(), BaseContext: func(net.Listener) context.Context { return closing },
		ReadHeaderTimeout: headerTimeout, ReadTimeout: transferTimeout, IdleTimeout: idleTimeout, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	var background sync.WaitGroup
	idle, failed := make(chan struct{}), make(chan error, 1)
	for _, delivery := range s.deliveries {
		background.Go(func() { delivery.Run(closing, idle, s.config.Log) })
	}
	background.Go(func() {
		if s.certificate != nil {
			server.TLSConfig = &tls.Config{GetCertificate: s.certificate.forHandshake, MinVersion: tls.VersionTLS12}
			failed <- server.ServeTLS(s.listener, "", "")
		} else {
			failed <- server.Serve(s.listener)
		}
	})
	select {
	case err = <-failed:
	case <-stop.Done():
	case <-ctx.Done():
	}

	// The listener stays open, for probes and for those who wait on a call.
	s.config.Log.Info("draining", "seconds", s.config.Drain.Seconds())
	close(s.draining)
	defer time.AfterFunc(s.config.Drain, endLife).Stop()
	defer context.AfterFunc(s.life, s.config.MCP.Close)()
	s.awaitWork()
	close(idle)
	defer time.AfterFunc(lastWords, endClosing).Stop()
	if errors.Is(server.Shutdown(closing), context.Canceled) {
		err = cmp.Or(err, server.Close())
	}
	background.Wait()
	return err
}
