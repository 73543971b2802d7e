package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/tetratelabs/wazero/api"

	"github.com/capbroker/capbroker/internal/wasmfile"
)

func decodeArguments(input []byte, signature wasmfile.Signature) ([]uint64, error) {
	if !signature.Numeric() {
		return nil, errors.New("only numbers can be passed and returned")
	}
	given, err := positional(input)
	if err != nil {
		return nil, err
	}
	if len(given) != len(signature.Params) {
		return nil, fmt.Errorf("it takes %d arguments, and was given %d", len(signature.Params), len(given))
	}
	args := make([]uint64, len(given))
	for i, kind := range signature.Params {
		var fits bool
		if args[i], fits = decodeNumber(string(given[i]), kind); !fits {
			// The value is left out, because the message goes into a receipt.
			return nil, fmt.Errorf("argument %d is not a number that fits an %s", i+1, wasmfile.TypeName(kind))
		}
	}
	return args, nil
}

func positional(input []byte) ([]json.RawMessage, error) {
	var call struct {
		Args   []json.RawMessage `json:"args"`
		Kwargs struct{}          `json:"kwargs"`
	}
	input = bytes.TrimSpace(input)
	if len(input) == 0 {
		return nil, nil
	}
	var into any = &call
	if input[0] == '[' {
		into = &call.Args
	}
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.DisallowUnknownFields()
	if decoder.Decode(into) != nil || decoder.InputOffset() != int64(len(input)) {
		return nil, errors.New(`its parameters have no names, so the input must be a JSON array or {"args": […]}`)
	}
	return call.Args, nil
}

func decodeNumber(text string, kind wasmfile.ValueType) (uint64, bool) {
	switch kind {
	case wasmfile.I32:
		return decodeInteger(text, 32)
	case wasmfile.I64:
		return decodeInteger(text, 64)
	case wasmfile.F32:
		value, fits := decodeFloat(text, 32)
		return api.EncodeF32(float32(value)), fits
	default:
		value, fits := decodeFloat(text, 64)
		return api.EncodeF64(value), fits
	}
}

// decodeInteger takes the signed and the unsigned range, since a WASM integer
// has no sign of its own. As in JSON Schema, 1.0 and 1e3 are integers.
func decodeInteger(text string, bits int) (uint64, bool) {
	// Within these lengths, rounding cannot make a fraction look whole.
	const longest, longestExponent, exactBits = 64, 4, 512
	if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); len(text) > longest || len(exponent) > longestExponent {
		return 0, false
	}
	value, _, err := big.ParseFloat(text, 10, exactBits, big.ToZero)
	if err != nil || !value.IsInt() {
		return 0, false
	}
	mask := uint64(math.MaxUint64) >> (64 - bits)
	if value.Sign() < 0 {
		signed, accuracy := value.Int64()
		return uint64(signed) & mask, accuracy == big.Exact && signed>>(bits-1) == -1
	}
	unsigned, accuracy := value.Uint64()
	return unsigned, accuracy == big.Exact && unsigned <= mask
}

func decodeFloat(text string, bits int) (float64, bool) {
	if text == `"NaN"` || text == `"Infinity"` || text == `"-Infinity"` {
		text = strings.Trim(text, `"`)
	}
	value, err := strconv.ParseFloat(text, bits)
	return value, err == nil
}

func encodeResults(results []uint64, kinds []wasmfile.ValueType) json.RawMessage {
	values := make([]any, len(kinds))
	for i, kind := range kinds {
		values[i] = encodeNumber(results[i], kind)
	}
	var value any = values
	switch len(values) {
	case 0:
		value = nil
	case 1:
		value = values[0]
	}
	document, _ := json.Marshal(value) // finite numbers and strings always encode
	return document
}

func encodeNumber(raw uint64, kind wasmfile.ValueType) any {
	switch kind {
	case wasmfile.I32:
		return api.DecodeI32(raw)
	case wasmfile.I64:
		return int64(raw)
	case wasmfile.F32:
		return encodeFloat(api.DecodeF32(raw))
	default:
		return encodeFloat(api.DecodeF64(raw))
	}
}

func encodeFloat[F float32 | float64](value F) any {
	switch wide := float64(value); {
	case math.IsNaN(wide):
		return "NaN"
	case math.IsInf(wide, 1):
		return "Infinity"
	case math.IsInf(wide, -1):
		return "-Infinity"
	}
	return value
}
