package fileout_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/millrace/millrace/engine"
	"github.com/millrace/millrace/internal/testkit/projecttest"
	"github.com/millrace/millrace/internal/testkit/testdb"
)

func TestMain(m *testing.M) { testdb.Main(m) }

var query = projecttest.Query

func output(settings string) string { return "out: {from: in, output_file: {" + settings + "}}" }

const (
	people = `SELECT * FROM (VALUES (1, ' Zoë ', -1234.505, DATE '2024-01-31'), (2, '', NULL, NULL)) v (id, name, total, day)`
	orders = `SELECT * FROM (VALUES (1, 'A&B', 'x', 2), (2, NULL, NULL, NULL), (1, 'A&B', '<y>', 3)) v (id, who, sku, qty)`
	nested = `shape: {id: id, who: who, lines: [{sku: sku, qty: qty}]}`
)

func TestFormats(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	w.Write("list.tmpl", "\uFEFF{{range .Records}}<{{.id}}>\n{{end}}")
	const declaration = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"
	for _, c := range []struct{ sql, settings, want string }{
		{people, "format: csv", "id,name,total,day\n1,\" Zoë \",-1234.505,2024-01-31\n2,\"\",,\n"},
		{people, "format: csv, separator: ';', decimal_separator: ',', header: false, newline: crlf, null_text: 'NULL', trim: true, bom: true, end_of_file: END",
			"\uFEFF1;Zoë;-1234,505;2024-01-31\r\n2;\"\";NULL;NULL\r\nEND"},
		{people, `format: csv, quote: "'", quote_all: true, separator: tab, encoding: latin1, columns: {Who: name, day: {format: DD.MM.YYYY}, total: {format: '#,##0.00'}}`,
			"'Who'\t'day'\t'total'\n' Zo\xeb '\t'31.01.2024'\t'-1,234.51'\n''\t\t\n"},
		{"SELECT 'é' a", "format: csv, encoding: utf-16", "\xff\xfea\x00\n\x00\xe9\x00\n\x00"},
		{`SELECT unnest(ARRAY['=1+1', '@SUM(A1)', '+cmd|x', '-2+3', ' =A1', '-5.5', '-1e5', '+55 (12) 3923-5555']) a, -7 b`, "format: csv, header: false",
			"'=1+1,-7\n'@SUM(A1),-7\n'+cmd|x,-7\n'-2+3,-7\n' =A1,-7\n-5.5,-7\n-1e5,-7\n+55 (12) 3923-5555,-7\n"},
		{`SELECT 1 "=A1"`, "format: csv", "'=A1\n1\n"},
		{`SELECT 1 a`, "format: csv, columns: {'@id': a}", "@id\n1\n"},
		{"SELECT '=1' a", "format: csv, spreadsheet_safe: false", "a\n=1\n"},
		{people, "format: fixed, columns: {id: {length: 3}, name: {length: 6, pad: .}, total: {offset: 10, length: 10, pad: '0', format: '0.00'}, day: {length: 9, align: right, format: YYYYMMDD}}",
			"  1 Zoë . -001234.51 20240131\n  2......" + strings.Repeat(" ", 20) + "\n"},
		{people, "format: fixed, columns: {id: {length: 3, align: left}, total: {length: 10, align: left, pad: _}}", "1  -1234.505_\n2" + strings.Repeat(" ", 12) + "\n"},
		{"SELECT -5 a, -0.5::float8 b, -12345 c, -0.001 d, '-5' e, '5' f", `format: fixed, columns: {a: {length: 4, pad: '0'}, b: {length: 6, pad: '0'}, c: {length: 6, pad: '0'},
			d: {length: 5, pad: '0', format: '0.00'}, e: {length: 4, pad: '0', align: right}, f: {length: 3, pad: '0', align: left}}`,
			"-005" + "-000.5" + "-12345" + "00.00" + "-005" + "500\n"},
		{people, "format: kvf, trim: true, columns: {id: id, name: name}", "id=1\nname=Zoë\n\nid=2\nname=\n"},
		{people, `format: kvf, record_separator: '--\n', null_text: '?', columns: {day: day}`, "day=2024-01-31\n--\nday=?\n"},
		{orders, "format: jsonl, " + nested, `{"id":1,"who":"A&B","lines":[{"sku":"x","qty":2},{"sku":"<y>","qty":3}]}` + "\n" + `{"id":2,"who":null,"lines":[]}` + "\n"},
		{`SELECT E'{"a":\n 1.10}'::json j`, "format: jsonl", `{"j":{"a":1.10}}` + "\n"},
		{people, "format: json, shape: {id: id}", "[\n{\"id\":1},\n{\"id\":2}\n]\n"},
		{people, "format: json, indent: 1, shape: {id: id}", "[\n {\n  \"id\": 1\n },\n {\n  \"id\": 2\n }\n]\n"},
		{"SELECT 1 id", "format: json, indent: tab", "[\n\t{\n\t\t\"id\": 1\n\t}\n]\n"},
		{"SELECT 1 id", "format: xml, indent: tab", declaration + "<rows>\n\t<row>\n\t\t<id>1</id>\n\t</row>\n</rows>\n"},
		{people, "format: json, single: true, shape: {ids: [id]}", "{\"ids\":[1,2]}\n"},
		{people + " WHERE false", "format: json, when_empty: create", "[]\n"},
		{people + " WHERE false", "format: csv, when_empty: create, end_of_file: x", "id,name,total,day\nx"},
		{people + " WHERE false", "format: jsonl, when_empty: create, end_of_file: x", ""},
		{people, "format: xml, fields: attributes", declaration + "<rows>\n  <row id=\"1\" name=\" Zoë \" total=\"-1234.505\" day=\"2024-01-31\"/>\n  <row id=\"2\" name=\"\"/>\n</rows>\n"},
		{`SELECT TIMESTAMP '2024-01-31 12:00' t, '\x00ff'::bytea b`, "format: xml, indent: 0", declaration + "<rows>\n<row><t>2024-01-31T12:00:00</t><b>AP8=</b></row>\n</rows>\n"},
		{orders, `format: xml, root: 'o:all', record: list/order, indent: 1, namespaces: {default: 'urn:a', o: 'urn:o'}, head: {'@first': id, by: who},
			shape: {'@id': id, line: [{'@qty': qty, '#text': sku}]}`,
			declaration + "<o:all xmlns=\"urn:a\" xmlns:o=\"urn:o\" first=\"1\">\n <by>A&amp;B</by>\n <list>\n  <order id=\"1\">\n   <line qty=\"2\">x</line>\n" +
				"   <line qty=\"3\">&lt;y&gt;</line>\n  </order>\n  <order id=\"2\"/>\n </list>\n</o:all>\n"},
		{people, "format: xml, single: true, record: ids, indent: 0, shape: {id: [id]}", declaration + "<ids><id>1</id><id>2</id></ids>\n"},
		{orders, nested + `, newline: crlf, templates: {line: '{{.qty | zeros 3}}x{{.sku | upper}}'},
			template: "{{.Count}} for {{.who}}\n{{range .Records}}{{.id}} {{default \"-\" .who | left 4}}{{join \"line\" \"+\" .lines}}\n{{end}}"`,
			"2 for A&B\r\n1 A&B 002xX+003x<Y>\r\n2 -   \r\n"},
		{orders, nested + `, template: '{{range $o := .Records}}{{range $n, $l := .lines}}{{$o.id}}.{{$n}} {{end}}{{end}}{{with 1}}{{range $n, $o := $.Records}}{{$n}}{{break}}{{end}}{{end}}'`, "1.0 1.1 0"},
		{people, "template_file: list.tmpl", "<1>\n<2>\n"},
		{people, "format: template, template: '{{.Count}} people'", "2 people"},
		{"SELECT -1.005 a, 42::numeric b", `template: '{{printf "%07.2f|%05d|%+.1f|%-4v|%01d" .a .b .b .b .b}}'`, "-001.01|00042|+42.0|42  |42"},
		{people + " WHERE false", "when_empty: create, template: '{{range .Records}}x{{else}}none{{.id}}{{end}}'", "none"},
		{people, `template: '{{range $i, $r := .Records}}{{add $i 1}}{{if lt .total 0}} {{number "#.##0,0" .total}} {{printf "%9.2f" .total}}{{end}}{{if eq .day "2024-01-31"}} {{date "D Mon YY" .day}}{{end}}{{.day}};{{end}}'`,
			"1 -1.234,5  -1234.51 31 Jan 242024-01-31;2;"},
	} {
		w.Run(query(c.sql), output("path: file, "+c.settings))
		require.Equal(t, c.want, w.Read("file"), c.settings)
	}
}

func TestNullEmptyTextAndAwkwardValuesSurviveCSV(t *testing.T) {
	t.Parallel()
	w, url := projecttest.OnPostgres(t)
	testdb.Exec(t, url, `CREATE TABLE a (t text); CREATE TABLE b (t text);
		INSERT INTO a VALUES (NULL), (''), (' '), ('NULL'), ('\.'), ('"'), ('a,b'), (E'a\r\nb\n'), (E'\r'), ('😀')`)
	for settings, options := range map[string]string{"": "", ", null_text: 'NULL'": ", NULL 'NULL'"} {
		w.Run(query("SELECT t FROM a"), output("path: a.csv"+settings))
		w.Command("psql", url, "-Xc", "TRUNCATE b", "-c", `\copy b FROM a.csv (FORMAT csv, HEADER`+options+`)`)
		require.Equal(t, testdb.Rows(t, url, "SELECT quote_nullable(t) FROM a"), testdb.Rows(t, url, "SELECT quote_nullable(t) FROM b"))
		read := w.Run("in: {input_file: {path: a.csv, empty_rows: keep"+settings+"}}", "out: {from: in, output_data: {}}")
		require.Equal(t, w.Run(query("SELECT t FROM a"), "out: {from: in, output_data: {}}").Data, read.Data)
	}
}

func TestEveryTypeSurvivesTheBinaryFormat(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	all := query(`SELECT true a, -9007199254740993 b, 123456789012345678.123456 c, 'NaN'::float8 d, '' e, '\x00ff'::bytea f, DATE 'infinity' g,
		TIME '24:00' h, TIMESTAMP '1969-12-31 23:59:59.999999' i, TIMESTAMPTZ '2024-01-01 00:00+02' j, md5('')::uuid k, '{"a": 1.10}'::json l, NULL::int m
		FROM generate_series(1, 1500)`)
	want := w.Run(all, output("path: a.bin"), "data: {from: in, output_data: {}}")
	require.Equal(t, want.Data, w.Run("in: {input_file: a.bin}", "data: {from: in, output_data: {}}").Data)

	whole := w.Read("a.bin")
	for message, content := range map[string]string{
		"cut short": whole[:len(whole)-1], "damaged": whole[:900] + "XX" + whole[902:], "of version 2": whole[:13] + "\x02" + whole[14:], "not a file that": "id\n1\n",
	} {
		w.Write("a.bin", content)
		w.Fails(message, "in: {input_file: a.bin}", "out: {from: in, output_none: {}}")
	}
}

func TestSheetsHoldNoFormulaAndLoseNoDigit(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	w.Run(query(`SELECT '=1+1' a, -2.5 b, 50755254975729665 c, DATE '2024-01-31' d, DATE '1899-01-01' e, true f, NULL::text g, TIMESTAMP '2024-01-31 18:00' h`),
		output("path: a.xlsx, sheet: Données, header: false"))
	require.Equal(t, [][]string{{"=1+1", "-2.5", "50755254975729665", "45322", "1899-01-01", "1", "45322.75"}}, sheet(t, w, "a.xlsx"))
	stored := w.Command("unzip", "-p", "a.xlsx", "xl/worksheets/sheet1.xml")
	require.NotContains(t, stored, "<f>")
	require.NotContains(t, stored, `ref="A1"`, "readers that stream would stop at that cell")
	require.Contains(t, w.Command("unzip", "-p", "a.xlsx", "xl/workbook.xml"), `name="Données"`)
}

func TestOneXMLListForEachFrom(t *testing.T) {
	t.Parallel()
	w, url := projecttest.OnPostgres(t)
	testdb.Exec(t, url, `CREATE TABLE a (id int PRIMARY KEY, done bool); CREATE TABLE b (code text PRIMARY KEY, done bool);
		INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES ('x')`)
	result := w.Run(query("SELECT id FROM a ORDER BY 1"), "none: {input_sql: {connection: db, query: SELECT 1 n WHERE false}}",
		"codes: {input_sql: {connection: db, query: 'SELECT 0 n, code FROM b'}}",
		`out: {from: [codes, none, in], output_file: {path: a.xml, indent: 0, fields: attributes, lists: [codes/code, nothing/n, {record: item, shape: {'#text': id}}]},
			setup_input: [{input: in, table: a, match: {id: id}, set: {done: true}}, {input: codes, table: b, match: {code: code}, set: {done: true}}]}`)
	require.Equal(t, `<rows><codes><code code="x" n="0"></code></codes><nothing></nothing><item>1</item><item>2</item></rows>`,
		strings.ReplaceAll(w.Command("xmllint", "--c14n", "a.xml"), "\n", ""))
	require.EqualValues(t, 3, result.Flagged)
}

func TestAValueThatDoesNotFitIsAnErrorAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	for _, c := range []struct{ value, settings, message string }{
		{"'abcd'", "format: fixed, columns: {v: {length: 3}}", `out: new/file: v: "abcd" has 4 characters, and the field's length is 3 (record id=7)`},
		{`E'a\nb'`, "format: fixed, columns: {v: {length: 3}}", "line break"},
		{`E'a\nb=1'`, "format: kvf", "would begin another key"},
		{"'a,b'", "format: csv, quote: none", "holds the separator"},
		{"'Łódź'", "format: csv, encoding: windows-1252", `v: "Łódź" cannot be written: windows-1252 has no U+0141 'Ł'`},
		{"'Łódź'", "format: json, encoding: us-ascii", "has no U+0141"},
		{"'Łódź'", "format: xml, encoding: iso-8859-1", "ISO-8859-1 has no U+0141"},
		{"'Łódź'", "template: '{{.v}}', encoding: iso-8859-1", "(record id=7)"},
		{"chr(1)", "format: xml", "holds U+0001, which XML cannot hold"},
		{"chr(1)", "format: xlsx", "holds U+0001"},
		{"repeat('😀', 16384)", "format: xlsx", "longer than the 32767 characters"},
		{"'abcd'", "template: '{{left 3 .v}}'", "has 4 characters"},
		{"generate_series(1, 2)", "format: json, single: true", "a second record arrived"},
	} {
		err := w.Fails(c.message, query("SELECT 7 id, "+c.value+" v"), output("path: new/file, "+c.settings))
		require.Equal(t, engine.BadData, engine.Classify(err), c.settings)
		require.Empty(t, w.Files())
		require.NoDirExists(t, w.Path("new"))
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	for settings, message := range map[string]string{
		"path: a.dat":                          "set format to",
		"path: a.json, separator: ';'":         "separator is a setting of csv, and the format is json",
		"path: a.xml, if_exists: append":       "cannot be appended to",
		"path: a.xlsx, encoding: latin1":       "a setting of text formats",
		"path: a.csv, encoding: klingon":       `no encoding "klingon"`,
		"path: '{id}.csv', when_empty: create": "name the files in always_create",
		"path: '{idd}.csv'":                    `did you mean "id"?`,
		"path: '{run.day}.csv'":                `did you mean "run.date"?`,
		"path: a.xml":                          `"a b" cannot be a name in XML`,
		"path: a.xml, shape: {'x:id': id}":     "is not declared",
		"path: a, template: '{{.nope}}'":       `there is no field "nope"`,
		"path: a.csv, format: template":        "set exactly one of template and template_file",
		"path: a, template_file: none.tmpl":    "cannot read none.tmpl",
		"path: a, template: '{{end}}'":         "unexpected {{end}}",
		"path: a, template: '{{join \"t\" \"\" .Records}}', templates: {t: '{{template \"t\" .}}'}": "depth",
		"path: a.csv, columns: {id: {format: YYYY}}":                                                "does not fit id",
		"path: a, format: fixed, columns: {id: {length: 3}, 'a b': {offset: 2, length: 1}}":         "a b begins inside id",
	} {
		require.Equal(t, engine.BadSetup, engine.Classify(w.Fails(message, query(`SELECT 1 id, 2 "a b"`), output(settings))), settings)
	}
}

func TestPaddingNeverChangesANumber(t *testing.T) {
	t.Parallel()
	w, _ := projecttest.OnPostgres(t)
	for _, c := range []struct {
		value, column, message string
		offline                bool
	}{
		{"5", "pad: '0', align: left, format: '0'", `v is a number, and would read as another once filled with "0"`, true},
		{"5", "pad: '0', align: left", `v is a number, and would read as another once filled with "0"`, false},
		{"5.5", "pad: '9'", `filled with "9"`, false},
		{"'5'", "pad: '0'", "as in 500; write align: right", false},
	} {
		err := w.Fails(c.message, query("SELECT "+c.value+" v"), output("path: a, format: fixed, columns: {v: {length: 3, "+c.column+"}}"))
		_, offline := errors.AsType[engine.Problems](err)
		require.Equal(t, c.offline, offline, c.column)
		require.Equal(t, engine.BadSetup, engine.Classify(err))
		require.Empty(t, w.Files())
	}
}
