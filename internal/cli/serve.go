package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker/callflags"
	"github.com/capbroker/capbroker/broker/ops"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/internal/events"
	"github.com/capbroker/capbroker/internal/httpapi"
	"github.com/capbroker/capbroker/internal/mcp"
)

func (a *app) serveCommands() []*cobra.Command {
	return []*cobra.Command{a.serveCommand(), a.tokensCommand()}
}

type serveOptions struct {
	httpapi.Config
	drainMillis            int64
	tools, files, webhooks []string
}

func (a *app) serveCommand() *cobra.Command {
	var o serveOptions
	command := &cobra.Command{
		Use: "serve", Short: "Serve the HTTP API, MCP, events and the web console to the bearers of tokens",
		Long:    "It logs to stderr, as lines of JSON. A first SIGINT or SIGTERM lets calls finish, and a second cancels them.",
		Example: "  cap serve\n  cap serve --listen :7411 --tls-cert cert.pem --tls-key key.pem --events-file events.ndjson",
	}
	flags := command.Flags()
	flags.StringVar(&o.Address, "listen", "127.0.0.1:7411", "the `HOST:PORT` to listen on")
	flags.StringVar(&o.CertFile, "tls-cert", "", "serve TLS with this PEM certificate `FILE`")
	flags.StringVar(&o.KeyFile, "tls-key", "", "the certificate's key `FILE`")
	flags.BoolVar(&o.UnsafePlainHTTP, "unsafe-plain-http", false, "listen beyond loopback without TLS")
	flags.StringSliceVar(&o.Hosts, "allow-host", nil, "answer to this host `NAME` too")
	flags.StringVar(&o.PublicURL, "public-url", "", "the `URL` at which people reach this server, for links to the console")
	flags.Var(milliseconds(&o.drainMillis), "drain", "on a signal, cancel the calls that remain after this `DURATION` (default 25s)")
	flags.Var(callflags.List{Values: &o.files}, "events-file", "append every event to this `FILE`")
	flags.Var(callflags.List{Values: &o.webhooks}, "events-webhook", "post every event to this `URL`, or to the one in @FILE")
	flags.StringSliceVar(&o.tools, "tool", nil, "offer the ability with this `ID` as an MCP tool of its own")
	a.onStdio(command, "", func(service *ops.Service, _ string) error { return a.serve(command, service, o) })
	flags.Lookup("actor").Hidden = true
	return command
}

func (a *app) serve(command *cobra.Command, service *ops.Service, o serveOptions) (err error) {
	if command.Flags().Changed("actor") {
		return fault.New(fault.Usage, "each caller's actor is the name of its token").WithHint("see `cap tokens create --help`")
	}
	o.Log = slog.New(slog.NewJSONHandler(a.out.stderr, nil))
	o.Drain = cmp.Or(time.Duration(o.drainMillis)*time.Millisecond, 25*time.Second)
	if err := cmp.Or(o.addSinks(o.files, events.File), o.addSinks(o.webhooks, events.Webhook)); err != nil {
		return err
	}
	if o.MCP, err = mcp.New(command.Context(), service, mcp.Config{Abilities: o.tools, WritePlan: writePlan}); err != nil {
		return err
	}
	server, err := httpapi.Listen(a.opened, service, o.Config)
	if err != nil {
		return err
	}
	ctx, stop := drainOnSignal(command.Context())
	o.Log.Info("listening", "url", server.URL(), "console", server.ConsoleURL())
	return server.Serve(ctx, stop)
}

func (o *serveOptions) addSinks(targets []string, open func(string) (events.Sink, error)) error {
	for _, target := range targets {
		sink, err := open(target)
		if err != nil {
			return err
		}
		o.Sinks = append(o.Sinks, sink)
	}
	return nil
}

// drainOnSignal takes the signals over from untilSignalled, whose grace is too
// short for a drain. The first ends stop, and the second ctx.
func drainOnSignal(parent context.Context) (ctx, stop context.Context) {
	ctx, cancel := context.WithCancel(parent)
	stop, beginDrain := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Reset(syscall.SIGINT, syscall.SIGTERM)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		<-signals
		beginDrain()
		second := interruption{(<-signals).(syscall.Signal)}
		cancel()
		time.Sleep(grace)
		os.Exit(second.status())
	}()
	return ctx, stop
}
