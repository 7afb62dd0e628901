package postgres

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/engine/internal/bus"
)

// typeFactsSQL selects what meaningOf reads about the type in base.oid: its category, the
// base type and category of its elements if it is an array, and the fractional digits of money.
// OFFSET 0 keeps the planner from reading all of pg_type for each column.
const typeFactsSQL = `CROSS JOIN LATERAL (
	SELECT t.typcategory AS category, coalesce(nullif(e.typbasetype, 0), e.oid) AS element, e.typcategory AS element_category, scale(1::money::numeric) AS cents
	FROM pg_type t LEFT JOIN pg_type e ON e.oid = t.typelem AND t.typinput = 'pg_catalog.array_in'::regproc WHERE t.oid = base.oid OFFSET 0) facts`

const resultTypesSQL = `SELECT facts.* FROM unnest($1::oid[]) WITH ORDINALITY base(oid, n) LEFT JOIN LATERAL (SELECT facts.* FROM (SELECT) one ` +
	typeFactsSQL + `) facts ON true ORDER BY base.n`

const moneyOID = 790

var categoryMeanings = map[string]bus.Meaning{
	"V": bus.Bits, "T": bus.Interval, "R": bus.Range, "C": bus.Record, "G": bus.Record, "P": bus.Record, "E": bus.Label, "I": bus.Label,
}

func scalarMeaning(oid uint32, category string) bus.Meaning {
	if oid == moneyOID {
		return bus.Money
	}
	return categoryMeanings[category]
}

// addMeaning completes a column of that type from the fields of typeFactsSQL.
func addMeaning(c *bus.Column, oid uint32, modifier int, facts []string) {
	c.Meaning = scalarMeaning(oid, facts[0])
	switch elementOID := parseOID(facts[1]); {
	case builtins[elementOID] != nil:
		c.Meaning = bus.ArrayOf(bus.Column{Type: builtins[elementOID].bus})
	case elementOID != 0:
		c.Meaning = bus.ArrayOf(bus.Column{Type: bus.String, Meaning: scalarMeaning(elementOID, facts[2])})
	case c.Meaning == bus.Money:
		c.Scale, _ = strconv.Atoi(facts[3])
	case c.Meaning == bus.Bits && modifier > 0:
		c.Size, c.Padded = modifier, oid == pgtype.BitOID
	}
}

func parseOID(text string) uint32 {
	oid, _ := strconv.ParseUint(text, 10, 32) // a null is 0
	return uint32(oid)
}

// addMeanings asks the catalogue about the result columns that travel as text, if there are any.
// It prepares a described statement that has no name again in the same round trip, since another may have taken its place.
func (s *session) addMeanings(ctx context.Context, described *call, schema bus.Schema) error {
	var columns []int
	var oids []string
	for i, field := range described.fields {
		if builtins[field.DataTypeOID] == nil {
			columns, oids = append(columns, i), append(oids, strconv.FormatUint(uint64(field.DataTypeOID), 10))
		}
	}
	if len(columns) == 0 {
		return nil
	}
	var facts [][]string
	calls := []*call{textCall(&facts, resultTypesSQL, "{"+strings.Join(oids, ",")+"}")}
	if again := *described; again.name == "" {
		calls = append(calls, &again)
	}
	if err := s.send(ctx, calls...); err != nil {
		return err
	}
	for i, column := range columns {
		field := described.fields[column]
		addMeaning(&schema[column], field.DataTypeOID, int(field.TypeModifier), facts[i])
	}
	return nil
}
