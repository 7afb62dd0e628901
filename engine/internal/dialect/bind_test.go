package dialect_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine/internal/dialect"
)

func TestSplit(t *testing.T) {
	t.Parallel()
	syntax := dialect.Syntax{Backticks: true}
	require.Equal(t, []string{"a ';' `;`", " b /* ; */", " -- ;\nc"}, syntax.Split("a ';' `;`; b /* ; */;; -- ;\nc; -- done"))
	require.Empty(t, syntax.Split(" ; "))
}
