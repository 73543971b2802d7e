package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/capbroker/capbroker/broker"
	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts/ledger"
)

// The forms of an export, besides formatNDJSON.
const (
	formatBundle      = "bundle"
	formatCSV         = "csv"
	formatAttestation = "attestation"
)

// export is the arguments of `cap receipts export`.
type export struct {
	format, out, id string
	filter          ledger.Filter
}

func (a *app) exportCommand() *cobra.Command {
	var e export
	command := &cobra.Command{
		Use:   "export [ID]",
		Short: "Export the log as a bundle, receipts as NDJSON or CSV, or one as an attestation",
		Long: "A bundle is the whole log, and an attestation is one receipt with its inclusion proof. Both can be\n" +
			"verified anywhere. NDJSON and CSV are for other tools: they take filters, and carry no proof.",
		Example: "  cap receipts export --out audit.bundle\n" +
			"  cap receipts export --since 7d --state rejected --out refused.csv\n" +
			"  cap receipts export 4f2a9c --out receipt.intoto.json",
		Args:              operands(0, 1),
		ValidArgsFunction: completeReceiptID,
		RunE: a.withBroker(func(command *cobra.Command, b *broker.Broker, args []string) error {
			if err := e.settle(args); err != nil {
				return err
			}
			write := func(to io.Writer) error { return e.write(command.Context(), b, to) }
			if e.out != "" && e.out != "-" {
				err := writeNewFile(e.out, write)
				if err == nil {
					a.out.show(map[string]string{"file": e.out, "format": e.format}, func() { a.out.note("wrote the %s to %s", e.format, e.out) })
				}
				return err
			}
			// Stdout is the export's alone, so a failure goes to stderr.
			a.out.format = formatText
			if err := write(a.out.stdout); !errors.Is(err, syscall.EPIPE) {
				return err
			}
			return nil
		}),
	}
	filterFlags(command, &e.filter)
	choice(command, command.Flags(), &e.format, "format", "", "what to make, if ID or the end of --out does not say (default bundle)",
		formatBundle, formatNDJSON, formatCSV, formatAttestation)
	command.Flags().StringVar(&e.out, "out", "", "write this new `FILE`, whole or not at all, and not stdout")
	return command
}

// settle picks the format, and refuses arguments that it would ignore.
func (e *export) settle(args []string) error {
	implied := map[string]string{".csv": formatCSV, ".ndjson": formatNDJSON, ".jsonl": formatNDJSON}[strings.ToLower(filepath.Ext(e.out))]
	if len(args) > 0 {
		e.id, implied = args[0], formatAttestation
	}
	switch e.format = cmp.Or(e.format, implied, formatBundle); {
	case e.format == formatAttestation && len(args) == 0:
		return fault.New(fault.Usage, "an attestation is of one receipt").WithHint("add its id; `cap receipts list` shows them")
	case e.format != formatAttestation && len(args) > 0:
		return fault.New(fault.Usage, "one receipt is exported as an attestation, not as %s", e.format).WithHint("leave out the id or --format")
	case e.format != formatNDJSON && e.format != formatCSV && !reflect.ValueOf(e.filter).IsZero():
		return fault.New(fault.Usage, "the %s cannot be filtered: a part of the log would not prove that nothing was left out", e.format).
			WithHint("add --format csv or --format ndjson, or leave out the filters")
	}
	return nil
}

func (e *export) write(ctx context.Context, b *broker.Broker, to io.Writer) error {
	switch e.format {
	case formatBundle:
		_, err := b.ExportBundle(ctx, to)
		return err
	case formatAttestation:
		attestation, err := b.AttestReceipt(e.id)
		if err == nil {
			_, err = to.Write(attestation)
		}
		return err
	}
	audit, err := b.Audit("")
	if err != nil {
		return err
	}
	entries := audit.Receipts(ctx, ledger.Query{Filter: e.filter})
	if e.format == formatCSV {
		return writeCSV(to, entries)
	}
	return writeNDJSON(to, entries)
}

func writeNDJSON(to io.Writer, entries iter.Seq2[*ledger.Entry, error]) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	for entry, err := range entries {
		if err == nil {
			err = encoder.Encode(receiptDocument(entry))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeNewFile replaces nothing, since an earlier export may be the only evidence
// of what the log once held.
func writeNewFile(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fault.New(fault.Usage, "%s already exists", path).WithHint("choose another name, or remove it")
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".cap-export-*")
	if err != nil {
		return fault.New(fault.Usage, "cannot write %s: %w", path, errors.Unwrap(err)).WithHint("name a file in a folder that you can write to")
	}
	defer os.Remove(draft.Name())
	buffered := bufio.NewWriter(draft)
	if err := cmp.Or(write(buffered), buffered.Flush(), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
