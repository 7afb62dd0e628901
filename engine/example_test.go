package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace/millrace/engine"
)

// A program loads a workspace once, and may then run its projects from any goroutine.
func Example() {
	workspace, err := engine.Load("testdata/embedded")
	if err != nil {
		log.Fatal(err) // engine.Problems lists each mistake with its file and line
	}
	defer workspace.Close()

	result, err := workspace.Run(context.Background(), engine.Request{
		Project: "totals",
		Jobs:    []engine.Job{{Payload: []byte(`{"lines": [{"qty": 3, "price": 0.10}, {"qty": 2, "price": 4.50}]}`)}},
	})
	fmt.Println(result.Read, string(result.Data["totals"]), err)

	_, err = workspace.Run(context.Background(), engine.Request{Project: "totals"})
	fmt.Println(engine.Classify(err), err)
	// Output:
	// 2 [{"total":0.30},{"total":9.00}] <nil>
	// bad_payload parameter lines: it is required, and the payload lacks it
}
