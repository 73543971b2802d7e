package workload_test

import (
	"encoding/json"
	"fmt"

	"github.com/capbroker/capbroker/workload"
)

func ExampleReply() {
	var reply workload.Reply
	err := json.Unmarshal([]byte(`{"value": 9223372036854775809}`), &reply)
	fmt.Println(string(reply.Value), reply.Exception == nil, err)
	// Output: 9223372036854775809 true <nil>
}
