package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/capbroker/capbroker/fault"
	"github.com/capbroker/capbroker/receipts"
)

// ReadTrust reads what a user kept to verify logs with. Each of keys is a file of
// public keys or a key itself, and each of checkpoints is a file of them.
func ReadTrust(keys, checkpoints []string) (trust receipts.Trust, err error) {
	for _, given := range keys {
		read, err := readKeys(given)
		if err != nil {
			return receipts.Trust{}, fault.From(err).WithHint("give what `cap receipts key` prints, or a file of that")
		}
		trust.Keys = append(trust.Keys, read...)
	}
	for _, path := range checkpoints {
		read, err := readKept(path, receipts.ReadCheckpoints)
		if err != nil {
			return receipts.Trust{}, fault.From(err).WithHint("give a file of what `cap receipts checkpoint` prints")
		}
		trust.Checkpoints = append(trust.Checkpoints, read...)
	}
	return trust, nil
}

func readKeys(given string) ([]receipts.Key, error) {
	if _, err := os.Stat(given); err == nil || !strings.Contains(given, "+") && !strings.Contains(given, "-----") {
		return readKept(given, receipts.ReadKeys)
	}
	keys, err := receipts.ReadKeys(strings.NewReader(given))
	if err != nil {
		// It may be a secret, so it is not repeated.
		return nil, fault.New(fault.Usage, "a key is not a file, and as text: %w", err)
	}
	return keys, nil
}

func readKept[T any](path string, read func(io.Reader) ([]T, error)) ([]T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err)
	}
	defer file.Close()
	items, err := read(file)
	if err != nil {
		return nil, fault.New(fault.Usage, "%s: %w", path, err)
	}
	return items, nil
}

// Verdicts is the answer of VerifyExports.
type Verdicts struct {
	Files []Verdict `json:"files"`
	// Error is nil only if every file verified, and every kept checkpoint was compared.
	Error *fault.Error `json:"error,omitempty"`
}

// Verdict has either a report or an error.
type Verdict struct {
	File string `json:"file"`
	*receipts.Report
	Error *fault.Error `json:"error,omitempty"`
}

// VerifyExports checks bundles and attestations, of any number of brokers, and
// needs no home. A path of - is standard input.
func VerifyExports(ctx context.Context, paths []string, trust receipts.Trust) (*Verdicts, error) {
	if len(trust.Keys) == 0 {
		return nil, fault.New(fault.Usage, "there is no key to trust, and the keys inside an export prove nothing").
			WithHint("add --key with what `cap receipts key` prints on the broker, obtained apart from the export")
	}
	verdicts := new(Verdicts)
	var reports []receipts.Report
	for _, path := range paths {
		report, err := verifyExport(ctx, path, trust)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil {
			verdicts.Files, reports = append(verdicts.Files, Verdict{File: path, Report: &report}), append(reports, report)
			continue
		}
		verdicts.Files = append(verdicts.Files, Verdict{File: path, Error: fault.From(err)})
		if verdicts.Error == nil {
			verdicts.Error = fault.From(fmt.Errorf("%s: %w", path, err))
		}
	}
	if err := trust.CheckAllCompared(reports...); err != nil && verdicts.Error == nil {
		verdicts.Error = fault.From(err)
	}
	return verdicts, nil
}

func verifyExport(ctx context.Context, path string, trust receipts.Trust) (report receipts.Report, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err == nil {
			defer file.Close()
			defer context.AfterFunc(ctx, func() { _ = file.Close() })()
		}
	}
	if err == nil {
		report, err = receipts.Verify(file, trust)
	}
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		return report, fault.New(fault.Usage, "it cannot be read: %w", unread.Err).WithHint("name a file that `cap receipts export` made")
	}
	return report, err
}
