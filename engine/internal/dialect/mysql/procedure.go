package mysql

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/stdsql"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Procedure implements dialect.Caller. A function's result is the last parameter, named "result".
func (s *session) Procedure(ctx context.Context, name dialect.Name) (*dialect.Procedure, error) {
	found, hint, err := s.find(ctx, routines, name)
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fault.New(fault.Setup, "there is no procedure or function %s, or this user has no right to it%s", name, hint)
	}
	procedure := &dialect.Procedure{Name: dialect.Name{Schema: found[0].Str(), Table: found[1].Str()}, Function: found[2].Str() == "FUNCTION"}
	rows, err := s.all(ctx, "SELECT parameter_name, dtd_identifier, parameter_mode, "+typeFields+" FROM information_schema.parameters"+
		" WHERE specific_schema = "+text(found[0].Str())+" AND specific_name = "+text(found[1].Str())+" AND routine_type = "+text(found[2].Str())+
		" ORDER BY ordinal_position = 0, ordinal_position")
	for _, r := range rows {
		column, mode := newColumn(cmp.Or(r[0].Str(), "result"), r[1].Str(), r[3:]), cmp.Or(r[2].Str(), "OUT")
		column.Nullable = true
		procedure.Parameters = append(procedure.Parameters, dialect.Parameter{Column: column, In: mode != "OUT", Out: mode != "IN"})
	}
	return procedure, err
}

// Call implements dialect.Caller. Parameters have no defaults, so an absent value is null.
func (s *session) Call(ctx context.Context, procedure *dialect.Procedure, args []bus.Value) ([]bus.Value, error) {
	var setup string
	var passed, outputs []string
	for i, parameter := range procedure.Parameters {
		value := string(appendLiteral(nil, codecOf(parameter.Column), args[i]))
		switch variable := "@millrace_" + strconv.Itoa(i); {
		case !parameter.Out:
			passed = append(passed, value)
		case !procedure.Function:
			setup += "SET " + variable + " = " + value + "; "
			passed, outputs = append(passed, variable), append(outputs, variable)
		}
	}
	call := procedure.Name.Quoted(Dialect{}) + "(" + strings.Join(passed, ", ") + ")"
	if procedure.Function {
		outputs = []string{call}
	} else if _, err := s.Result(ctx, dialect.Statement{SQL: setup + "CALL " + call}); err != nil {
		return nil, err
	}
	results := make([]bus.Value, len(args))
	if len(outputs) == 0 {
		return results, nil
	}
	rows, err := s.all(ctx, "SELECT "+strings.Join(outputs, ", "))
	if err != nil {
		return nil, err
	}
	returned := rows[0]
	for i, parameter := range procedure.Parameters {
		if parameter.Out {
			results[i], returned = stdsql.As(returned[0], parameter.Type), returned[1:]
		}
	}
	return results, nil
}
