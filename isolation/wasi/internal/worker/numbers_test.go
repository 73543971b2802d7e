package worker

import (
	"slices"
	"testing"

	"github.com/capbroker/capbroker/internal/wasmfile"
)

func TestNumbersKeepEveryDigitOrAreRefused(t *testing.T) {
	const refused = ""
	for kind, cases := range map[wasmfile.ValueType]map[string]string{
		wasmfile.I32: {
			"-2147483648": "-2147483648", "4294967295": "-1", "1.0": "1", "1e3": "1000", "-0": "0",
			"-2147483649": refused, "4294967296": refused, "0.5": refused, "1e-999999": refused,
			`"1"`: refused, "true": refused, "null": refused, "[1]": refused, `"Infinity"`: refused,
		},
		wasmfile.I64: {
			"-9223372036854775808": "-9223372036854775808", "18446744073709551615": "-1", "9007199254740993.0": "9007199254740993",
			"-9223372036854775809": refused, "18446744073709551616": refused, "1e999999999": refused, "1e-999999999": refused,
		},
		wasmfile.F32: {"0.1": "0.1", "3": "3", `"Infinity"`: `"Infinity"`, "1e39": refused, `"nan"`: refused},
		wasmfile.F64: {"1e308": "1e+308", `"NaN"`: `"NaN"`, "1e309": refused, `"1.5"`: refused},
	} {
		kinds := []wasmfile.ValueType{kind}
		for text, want := range cases {
			got := refused
			if args, err := decodeArguments([]byte("["+text+"]"), wasmfile.Signature{Params: kinds}); err == nil {
				got = string(encodeResults(args, kinds))
			}
			if got != want {
				t.Errorf("%s as %s: got %q, want %q", text, wasmfile.TypeName(kind), got, want)
			}
		}
	}
}

func TestInputShapes(t *testing.T) {
	for input, valid := range map[string]bool{
		"": true, " \r\n": true, "[]\r\n": true, "{}": true, `{"args":[]}`: true,
		"3": false, "[] []": false, "[": false, `{"args":3}`: false, `{"kwargs":{"a":1}}`: false, `{"a":1}`: false,
	} {
		if _, err := decodeArguments([]byte(input), wasmfile.Signature{}); (err == nil) != valid {
			t.Errorf("%q: got %v", input, err)
		}
	}
}

func FuzzArgumentsSurviveARoundTrip(f *testing.F) {
	f.Add(`[4294967295, -9007199254740993, 0.1, "NaN"]`)
	f.Add(`{"args": [1e3, 1.0, "-Infinity", 5e-324]}`)
	kinds := []wasmfile.ValueType{wasmfile.I32, wasmfile.I64, wasmfile.F32, wasmfile.F64}
	f.Fuzz(func(t *testing.T, input string) {
		args, err := decodeArguments([]byte(input), wasmfile.Signature{Params: kinds})
		if err != nil {
			return
		}
		if again, err := decodeArguments(encodeResults(args, kinds), wasmfile.Signature{Params: kinds}); !slices.Equal(args, again) {
			t.Errorf("%v came back as %v, %v", args, again, err)
		}
	})
}
