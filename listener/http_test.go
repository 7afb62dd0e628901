package listener_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/listener"
)

const divides = `
parameters:
  by: int
  region: {type: string, values: [PL, DE], default: PL}
triggers: [{http: {}}]
operators:
  rows: {input_sql: {connection: db, query: "SELECT 84 / @by AS n"}}
  out: {from: rows, output_data: {}}
`

// call sends a request, given as "METHOD /path", with the token and any further pairs of header and value.
func (r *rig) call(l *listener.Listener, request string, body io.Reader, headers ...string) (int, gjson.Result) {
	r.Helper()
	method, path, _ := strings.Cut(request, " ")
	sent, err := http.NewRequestWithContext(r.soon(), method, "http://"+l.Addr()+path, body)
	require.NoError(r, err)
	sent.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		sent.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(sent)
	require.NoError(r, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(r, err)
	return response.StatusCode, gjson.ParseBytes(text)
}

func TestHTTPRunsAProject(t *testing.T) {
	r := newRig(t, map[string]string{"p": divides})
	l := r.start()
	post := func(query, parameters string, headers ...string) (int, gjson.Result) {
		return r.call(l, "POST /projects/p/run"+query, strings.NewReader("\uFEFF"+`{"parameters": `+parameters+"}\r\n"), headers...)
	}
	code, body := post("?wait=0", `{"by": 2}`, "Idempotency-Key", "k")
	require.Equal(t, http.StatusAccepted, code, body)
	id := body.Get("id").String()
	code, body = r.call(l, "GET /jobs/"+id, nil)
	require.Equal(t, []any{http.StatusOK, "waiting"}, []any{code, body.Get("status").Str})

	r.work()
	code, body = post("?wait=2m", `{ "by":2 }`, "Idempotency-Key", "k")
	require.Equal(t, http.StatusOK, code, body)
	require.JSONEq(t, `[{"n": 42}]`, body.Get("data.out").Raw)
	code, _ = post("", `{"by": 3}`, "Idempotency-Key", "k")
	require.Equal(t, http.StatusConflict, code)
	require.Equal(t, []string{id}, r.rows("SELECT id FROM millrace.jobs"))
	_, body = r.call(l, "GET /jobs/"+id+"?wait=1", nil)
	require.EqualValues(t, 42, body.Get("result.data.out.0.n").Int())

	code, body = post("?wait=2m", `{"by": 0}`)
	require.Equal(t, http.StatusUnprocessableEntity, code)
	require.Equal(t, "failed", body.Get("status").Str)
	require.Contains(t, body.Get("error").Str, "division by zero")
}

func TestHTTPRefusals(t *testing.T) {
	r := newRig(t, map[string]string{"p": divides, "private": takesNothing})
	hello := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	r.options.Routes = []listener.Route{{Pattern: "GET /open", Handler: hello, Public: true}, {Pattern: "GET /guarded", Handler: hello}}
	l := r.start()
	r.exec("SELECT millrace.enqueue('private')")
	const run, right = "POST /projects/p/run", "Bearer " + token
	for _, c := range []struct {
		request, authorization, body string
		code                         int
		says                         string
	}{
		{run, "", `{"parameters": {"by": 1}}`, 401, "token"},
		{run, right + "x", `{"parameters": {"by": 1}}`, 401, "token"},
		{"POST /projects/nope/run", "", "", 401, "token"},
		{"GET /guarded", "", "", 401, "token"},
		{"GET /guarded", right, "", 204, ""},
		{"GET /open", "", "", 204, ""},
		{"POST /projects/nope/run", right, "", 404, "no project"},
		{"POST /projects/private/run", right, "", 404, "no http trigger"},
		{"GET /jobs/1", right, "", 404, "no job"},
		{"GET /jobs/x", right, "", 404, "no job"},
		{"GET /projects/p/run", right, "", 405, ""},
		{run, right, "", 400, "by: it is required"},
		{run, right, `{oops`, 400, "not JSON"},
		{run, right, `[]`, 400, "must be"},
		{run, right, `{"by": 1}`, 400, `has a property "by"`},
		{run, right, `{"parameters": {"by": 1, "regin": "PL"}}`, 400, `did you mean "region"`},
		{run, right, `{"parameters": {"by": "x"}}`, 400, "parameter by"},
		{run, right, `{"parameters": {"by": 1, "region": "FR"}}`, 400, "not allowed"},
		{run + "?wait=soon", right, `{"parameters": {"by": 1}}`, 400, "wait cannot be"},
	} {
		code, body := r.call(l, c.request, strings.NewReader(c.body), "Authorization", c.authorization)
		require.Equal(t, c.code, code, c)
		require.Contains(t, body.Get("error").Str, c.says, c)
	}
	code, _ := r.call(l, run, strings.NewReader(strings.Repeat(" ", engine.MaxPayloadBytes+1)), "Expect", "100-continue")
	require.Equal(t, http.StatusRequestEntityTooLarge, code)
	require.Empty(t, r.rows("SELECT id FROM millrace.jobs WHERE project = 'p'"))

	_, document := r.call(l, "GET /openapi.json", nil)
	require.Len(t, document.Get("paths").Map(), 2)
	require.JSONEq(t, `{"type": "object", "additionalProperties": false, "required": ["by"], "properties": {
		"by": {"type": "integer", "format": "int64"}, "region": {"type": "string", "default": "PL", "enum": ["PL", "DE"]}}}`,
		document.Get("paths./projects/p/run.post.requestBody.content.application/json.schema.properties.parameters").Raw)
}

func TestHTTPTokenFollowsTheWorkspace(t *testing.T) {
	r := newRig(t, map[string]string{"p": divides})
	l := r.start()
	reloadWith := func(old, replacement string) error {
		dir := r.write(r.url, r.url)
		text, err := os.ReadFile(filepath.Join(dir, "millrace.yaml"))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, "millrace.yaml"), []byte(strings.Replace(string(text), old, replacement, 1)), 0o600))
		workspace, err := engine.Load(dir)
		if err != nil {
			return err
		}
		t.Cleanup(workspace.Close)
		return l.Reload(r.soon(), workspace)
	}
	require.ErrorContains(t, reloadWith("http:", "#"), "token")
	require.ErrorContains(t, reloadWith(token, `" "`), "token")
	const rotated = "twenty-letters-at-it"
	require.ErrorContains(t, reloadWith(token, `" `+rotated[1:]+` "`), "short enough to guess")
	code, _ := r.call(l, "GET /openapi.json", nil)
	require.Equal(t, http.StatusOK, code)

	require.NoError(t, reloadWith(token, rotated))
	code, _ = r.call(l, "GET /openapi.json", nil)
	require.Equal(t, http.StatusUnauthorized, code)
	code, _ = r.call(l, "GET /openapi.json", nil, "Authorization", "bearer "+rotated)
	require.Equal(t, http.StatusOK, code)
}

func TestHTTPLimitsHeadersAndUnannouncedBodies(t *testing.T) {
	r := newRig(t, map[string]string{"p": divides})
	l := r.start()
	stalled, err := net.Dial("tcp", l.Addr())
	require.NoError(t, err)
	defer stalled.Close()
	_, err = io.WriteString(stalled, "POST /projects/p/run HTTP/1.1\r\nHost: localhost\r\n")
	require.NoError(t, err)

	code, _ := r.call(l, "POST /projects/p/run", nil, "X-Padding", strings.Repeat("x", 80<<10))
	require.Equal(t, http.StatusRequestHeaderFieldsTooLarge, code)
	// Of a reader like this one, the client cannot announce the length.
	code, _ = r.call(l, "POST /projects/p/run", io.MultiReader(strings.NewReader(strings.Repeat(" ", engine.MaxPayloadBytes+1))))
	require.Equal(t, http.StatusRequestEntityTooLarge, code)

	require.NoError(t, stalled.SetReadDeadline(time.Now().Add(deadline)))
	_, err = io.ReadAll(stalled)
	require.NoError(t, err, "the server hangs up on headers that never end")
	require.Empty(t, r.rows("SELECT id FROM millrace.jobs"))
}

func TestHTTPWhileControlIsDown(t *testing.T) {
	r := newRig(t, map[string]string{"p": divides})
	control := r.cable()
	l := r.ready(r.launch(r.url, r.connect(control.url)))
	post := func() int {
		code, _ := r.call(l, "POST /projects/p/run?wait=0", strings.NewReader(`{"parameters": {"by": 1}}`), "Idempotency-Key", "k")
		return code
	}
	control.cut()
	require.Equal(t, http.StatusServiceUnavailable, post())
	control.mend()
	r.until(func(c *assert.CollectT) { assert.Equal(c, http.StatusAccepted, post()) })
	require.Len(t, r.rows("SELECT id FROM millrace.jobs"), 1)
}
