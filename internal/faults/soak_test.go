//go:build linux

package faults

import (
	"flag"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var soak = flag.Duration("soak", 0, "how long TestNothingGrowsUnderSteadyLoad runs; at least 10m")

// gauge is something that must not grow with the work done.
type gauge struct {
	name    string
	read    func() float64
	samples []float64
}

func TestNothingGrowsUnderSteadyLoad(t *testing.T) {
	if *soak == 0 {
		t.Skip("needs -soak")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address := free.Addr().String()
	r := newRig(t, setup{workers: 2, defaultTimers: true, rewrite: func(n int, file, text string) string {
		if file == "millrace.yaml" {
			text += "retention: 30s\n"
			if n == 0 {
				text += "http: {listen: '" + address + "', token: " + soakToken + "}\n"
			}
		}
		return text
	}})
	require.NoError(t, free.Close())
	r.start()

	metric := func(name string) *gauge {
		return &gauge{name: name, read: func() float64 { return readMetric(t, address, name) }}
	}
	count := func(name string, in *database, query string) *gauge {
		return &gauge{name: name, read: func() float64 { return float64(in.numbers(query)[0]) }}
	}
	const sessions = `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'millrace%'`
	gauges := []*gauge{
		metric("process_resident_memory_bytes"), metric("go_memstats_next_gc_bytes"), metric("go_goroutines"), metric("process_open_fds"),
		count("connections to control and source", r.control, sessions), count("connections to the target", r.target, sessions),
		count("receipts", r.target, `SELECT count(*) FROM millrace_receipts`),
		count("rows in schema millrace", r.control, `SELECT sum((xpath('//count/text()',
			query_to_xml('SELECT count(*) FROM millrace.' || tablename, false, false, '')))[1]::text::int) FROM pg_tables WHERE schemaname = 'millrace'`),
	}
	stop := r.startWorkload(*firstSeed)
	// The interval shares no rhythm with retention, which makes a sawtooth of the tables.
	for end := time.Now().Add(*soak); time.Now().Before(end); {
		time.Sleep(7 * time.Second)
		for _, g := range gauges {
			g.samples = append(g.samples, g.read())
		}
	}
	stop()
	require.NoError(t, r.check())
	t.Log(r.figures())
	for _, g := range gauges {
		quarter := len(g.samples) / 4
		early, late := median(g.samples[quarter:2*quarter]), median(g.samples[3*quarter:])
		t.Logf("%s: %.0f in the second quarter, %.0f in the last", g.name, early, late)
		assert.LessOrEqual(t, late, 1.25*early+3, g.name)
	}
}

const soakToken = "a-token-for-the-soak-test"

func readMetric(t *testing.T, address, name string) float64 {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/metrics", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+soakToken)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	line := regexp.MustCompile(`(?m)^` + name + ` (.+)$`).FindSubmatch(body)
	require.NotNil(t, line, name)
	value, err := strconv.ParseFloat(string(line[1]), 64)
	require.NoError(t, err)
	return value
}

func median(samples []float64) float64 { return slices.Sorted(slices.Values(samples))[len(samples)/2] }
