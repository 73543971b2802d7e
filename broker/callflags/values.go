package callflags

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"github.com/capbroker/capbroker/authority"
)

// Value is a flag whose text goes to a function.
type Value func(string) error

func (v Value) Set(value string) error { return v(strings.TrimSpace(value)) }
func (Value) String() string           { return "" }
func (Value) Type() string             { return "value" }

// Size reads 512MiB, 512MB and 512m alike, as Docker does.
func Size(into *int64, least int64) Value {
	return func(value string) (err error) {
		if *into, err = units.RAMInBytes(value); err != nil || *into < least {
			return errors.New("give a size such as 512MiB or 2GiB")
		}
		return nil
	}
}

// Milliseconds reads a duration. A bare number is seconds, as timeout(1) has it.
func Milliseconds(into *int64) Value {
	return func(value string) error {
		if _, err := strconv.ParseFloat(value, 64); err == nil {
			value += "s"
		}
		value = strings.ToLower(strings.ReplaceAll(value, " ", ""))
		if days, err := strconv.ParseUint(strings.TrimSuffix(value, "d"), 10, 16); err == nil {
			value = fmt.Sprint(days*24, "h")
		}
		duration, err := time.ParseDuration(value)
		if *into = duration.Milliseconds(); err != nil || *into <= 0 {
			return errors.New("give a duration such as 30s, 5m, 8h or 7d")
		}
		return nil
	}
}

func positive[N int64 | float64](into *N) Value {
	return func(value string) error {
		number, err := strconv.ParseFloat(value, 64)
		if *into = N(number); err != nil || float64(*into) != number || number <= 0 {
			return errors.New("give a number above 0")
		}
		return nil
	}
}

// parseMount splits from the right, since a host path may hold colons.
func parseMount(value string) (authority.Mount, error) {
	var mount authority.Mount
	if at := strings.LastIndex(value, ":"); at >= 0 {
		if mode := strings.ToLower(value[at+1:]); mode == "rw" || mode == "ro" {
			value, mount.Writable = value[:at], mode == "rw"
		}
	}
	at := strings.LastIndex(value, ":")
	if at <= 0 || !strings.HasPrefix(value[at+1:], "/") {
		return mount, errors.New("write HOST:GUEST or HOST:GUEST:rw with an absolute guest path, as in ./data:/data")
	}
	mount.Host, mount.Guest = value[:at], value[at+1:]
	return mount, nil
}
