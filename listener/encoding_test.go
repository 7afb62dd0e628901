package listener_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/internal/testdb"
)

// databaseIn returns the URL of an empty database in an encoding, and one for sessions that speak UTF-8 to it.
func databaseIn(t *testing.T, encoding string) (plain, inUTF8 string) {
	neighbour := testdb.Postgres(t)
	location, err := url.Parse(neighbour)
	require.NoError(t, err)
	location.Path += "_encoded"
	name := strings.TrimPrefix(location.Path, "/")
	testdb.Exec(t, neighbour, "CREATE DATABASE "+name+" TEMPLATE template0 STRATEGY FILE_COPY LOCALE 'C' ENCODING '"+encoding+"'")
	t.Cleanup(func() {
		testdb.Exec(t, neighbour, "SELECT pg_terminate_backend(active_pid, 60000) FROM pg_replication_slots WHERE active AND database = '"+name+"'")
		testdb.Exec(t, neighbour, "DROP DATABASE "+name+" WITH (FORCE)")
	})
	plain = location.String()
	query := location.Query()
	query.Set("client_encoding", "UTF8")
	location.RawQuery = query.Encode()
	return plain, location.String()
}

func TestASourceInAnotherEncoding(t *testing.T) {
	for _, encoding := range []string{"WIN1250", "SQL_ASCII"} {
		t.Run(encoding, func(t *testing.T) {
			r := newRig(t, map[string]string{"changes": onTable + takesPayload, "messages": strings.Replace(onPrefix, "app", "sprzedaż", 1) + takesPayload})
			source, application := databaseIn(t, encoding)
			testdb.Exec(t, application, "CREATE TABLE t (n int PRIMARY KEY, imię text)")
			r.ready(r.launch(source, r.client))
			testdb.Exec(t, application, `INSERT INTO t VALUES (1, 'Żaneta'), (2, E'\x81'), (3, 'Łucja');
				SELECT pg_logical_emit_message(true, 'sprzedaż', '{"rows": "żółw"}'), pg_logical_emit_message(true, 'sprzedaż', E'"\x81"'),
					pg_logical_emit_message(true, 'sprzedaż', convert_to('{"rows": "jeż"}', 'UTF8'))`)
			r.await("SELECT status, parameters #>> '{rows,new,imię}', split_part(error, ':', 1) FROM millrace.jobs WHERE project = 'changes' ORDER BY id",
				"waiting|Żaneta|NULL", `failed|NULL|table t, column "imię"`, "waiting|Łucja|NULL")
			r.await("SELECT status, parameters ->> 'rows' FROM millrace.jobs WHERE project = 'messages' ORDER BY id", "waiting|żółw", "failed|NULL", "waiting|jeż")
		})
	}
}

func TestControlInAnotherEncoding(t *testing.T) {
	t.Parallel()
	control, application := databaseIn(t, "WIN1250")
	r := rigOn(t, control, map[string]string{"p": onChannel + `
operators:
  rows: {input_data: {template: {name: x}}}
  out: {from: rows, output_data: {}}`, "smile": `
operators:
  rows: {input_sql: {connection: source, query: "SELECT chr(128512) AS face"}}
  out: {from: rows, output_data: {}}`})
	source := testdb.Postgres(t)
	r.workOn(source)
	r.ready(r.launch(source, r.client))
	testdb.Exec(t, application, `SELECT millrace.enqueue('p', '{"rows": {"name": "Żaneta"}}')`)
	testdb.Exec(t, source, `NOTIFY c, '{"rows": {"name": "😀"}}'; NOTIFY c, '{"rows": {"name": "Łucja"}}'`)
	r.url = application
	r.await(`SELECT j.status, parameters #>> '{rows,name}', result #>> '{data,out,0,name}'
		FROM millrace.jobs j LEFT JOIN millrace.runs r ON r.id = run_id ORDER BY j.id`, "succeeded|Żaneta|Żaneta", "failed|NULL|NULL", "succeeded|Łucja|Łucja")
	r.exec("SELECT millrace.enqueue('smile')")
	r.await(`SELECT status, strpos(result::text, '"\ud83d\ude00"') > 0 FROM millrace.runs WHERE project = 'smile'`, "succeeded|t")
}

func TestAnEscapeThatControlCannotHoldFailsAlone(t *testing.T) {
	t.Parallel()
	control, _ := databaseIn(t, "SQL_ASCII")
	r := rigOn(t, control, map[string]string{"p": onPrefix + takesPayload})
	r.start()
	r.exec(`SELECT pg_logical_emit_message(true, 'app', '{"rows": "\u00e9"}'), pg_logical_emit_message(true, 'app', '{"rows": "é"}')`)
	r.await("SELECT status, parameters ->> 'rows' FROM millrace.jobs ORDER BY id", "failed|NULL", "waiting|é")
}
