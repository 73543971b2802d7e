package index_test

import (
	"fmt"

	"github.com/capbroker/capbroker/index"
)

func ExampleContract_Accept() {
	c := index.Contract{ID: "text/wrap", Input: []byte(`{"properties": {"width": {"type": "integer", "default": 80}}}`)}
	input, _ := c.Accept([]byte(`{"text": "hello"}`))
	fmt.Printf("%s\n", input)
	_, err := c.Accept([]byte(`{"width": "wide"}`))
	fmt.Println(err)
	// Output:
	// {"text":"hello","width":80}
	// the input does not fit text/wrap: field width: wide has type "string", want "integer"
}
