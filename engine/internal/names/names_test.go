package names

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPick(t *testing.T) {
	known := []string{"Total", "TOTAL", "Żółw"}
	for name, want := range map[string]int{"Total": 0, "TOTAL": 1, "total": -1, "żÓŁW": 2, "other": -1, "": -1} {
		require.Equal(t, want, Pick(name, known), name)
	}
}

func TestHint(t *testing.T) {
	known := []string{"id", "customer", "customer_id"}
	for name, want := range map[string]string{
		"custmer":                  `; did you mean "customer"?`,
		"CustomerID":               `; did you mean "customer_id"?`,
		"xy":                       "; choose from id, customer, customer_id",
		strings.Repeat("x", 1<<20): "; choose from id, customer, customer_id",
	} {
		require.Equal(t, want, Hint(name, known))
	}
	require.Empty(t, Hint("x", nil))
	var many []string
	for i := range 1000 {
		many = append(many, strconv.Itoa(i))
	}
	require.True(t, strings.HasSuffix(Hint("unlike", many), ", 23, ..."))
}
