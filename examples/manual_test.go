package examples_test

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/projecttest"
)

func glob(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, found, pattern)
		paths = append(paths, found...)
	}
	return paths
}

func pages(t *testing.T) []string {
	return glob(t, "../README.md", "../docs/*.md", "../docs/*/*.md", "README.md", "*/README.md")
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

var (
	yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```$")
	firstKey  = regexp.MustCompile(`(?m)^(\w+):`)
	// misspelt tells what is wrong in any project from what a fragment only leaves out.
	misspelt = regexp.MustCompile(`unknown setting|no kind of operator|cannot be "[^"]|, and is |YAML`)
	operator = regexp.MustCompile(`^(input_\w+|output_\w+|compute|select|filter|lookup|join|union|group|sort|distinct|format|from|setup_input)$`)
)

// placed puts a fragment where its first key belongs. What belongs deeper than an operator is only parsed.
func placed(fragment string) (file, text string) {
	indented := func(spaces string) string { return spaces + strings.ReplaceAll(fragment, "\n", "\n"+spaces) }
	key := ""
	if m := firstKey.FindStringSubmatch(fragment); m != nil {
		key = m[1]
	}
	switch {
	case key == "control" || key == "connections" || key == "http":
		return "millrace.yaml", fragment
	case key == "operators" || key == "triggers" || key == "parameters" || key == "run":
		return "projects/p.yaml", fragment
	case operator.MatchString(key) && key != "format":
		return "projects/p.yaml", "operators:\n  a:\n" + indented("    ")
	}
	return "projects/p.yaml", "parameters:\n  a:\n    type: json\n    default:\n" + indented("      ")
}

func TestTheManualsYAMLUsesSettingsThatExist(t *testing.T) {
	for _, page := range pages(t) {
		for _, block := range yamlBlock.FindAllStringSubmatch(read(t, page), -1) {
			w := projecttest.New(t)
			w.Write(placed(block[1]))
			_, err := engine.Load(w.Dir)
			problems, _ := errors.AsType[engine.Problems](err)
			for _, problem := range problems {
				assert.NotRegexp(t, misspelt, problem.Message, "%s:\n%s", page, block[1])
			}
		}
	}
}

var (
	codeSpan  = regexp.MustCompile("(?s)```.*?```")
	link      = regexp.MustCompile(`\]\(([^():#\s]*)(?:#([^()\s]+))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func prose(t *testing.T, page string) string { return codeSpan.ReplaceAllString(read(t, page), "") }

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target := page
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(page), m[1])
			}
			if _, err := os.Stat(target); !assert.NoError(t, err, page) || m[2] == "" || filepath.Ext(target) != ".md" {
				continue
			}
			var anchors []string
			for _, title := range heading.FindAllStringSubmatch(prose(t, target), -1) {
				anchors = append(anchors, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
			}
			assert.Contains(t, anchors, m[2], "%s links to %s", page, target)
		}
	}
}

func TestTheIndexesListEverything(t *testing.T) {
	for _, page := range glob(t, "../docs/[a-z]*.md", "../docs/*/*.md") {
		assert.True(t, strings.Contains(read(t, "../docs/README.md"), "("+strings.TrimPrefix(filepath.ToSlash(page), "../docs/")+")"), "docs/README.md lacks %s", page)
	}
	for _, workspace := range glob(t, "*/millrace.yaml") {
		assert.True(t, strings.Contains(read(t, "README.md"), "("+filepath.Dir(workspace)+")"), "examples/README.md lacks %s", workspace)
	}
}
