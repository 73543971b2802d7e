package worker

import (
	"strings"
	"testing"
)

func TestAModuleThatPanicsTheEngineIsRefused(t *testing.T) {
	// The function's locals run past the end of its body.
	const module = "\x00asm\x01\x00\x00\x00\x04\x04\x010\x000\x05\x03\x01\x000\n\x12\x01\x03\x01\fc0000000000>0\v\v\x130\x00CC]]]l]C\x00\x7f0000000"
	if err := new(guest).compile(t.Context(), []byte(module), "", true); err == nil || !strings.Contains(err.Error(), "malformed") {
		t.Errorf("got %v", err)
	}
}
