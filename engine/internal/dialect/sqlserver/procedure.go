package sqlserver

import (
	"context"
	"strconv"
	"strings"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/fault"
)

// Text parameters have the database's collation. A function's result is parameter 0.
const parametersSQL = "SELECT " + declarationSQL + `, c.is_output, c.parameter_id,
  CAST(COLLATIONPROPERTY(CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)), 'CodePage') AS int)
FROM sys.all_parameters AS c WHERE c.object_id = CAST(@p1 AS int) ORDER BY c.parameter_id`

// Procedure finds procedures and scalar functions. A function's result is its last parameter, named "result".
func (s *session) Procedure(ctx context.Context, name dialect.Name) (*dialect.Procedure, error) {
	found, err := s.find(ctx, name, "P", "PC", "FN", "FS")
	if err != nil {
		return nil, err
	}
	if found == nil {
		return nil, fault.New(fault.Setup, "there is no procedure or scalar function %s", name)
	}
	rows, err := s.ask(ctx, parametersSQL, found.id)
	if err != nil {
		return nil, err
	}
	procedure := &dialect.Procedure{Name: found.name, Function: found.kind[0] == 'F'}
	var returned []dialect.Parameter
	for _, row := range rows {
		declared := readDeclaration(row)
		declared.codePage = int(row[7].Int())
		if row[6].Int() == 0 {
			returned = append(returned, dialect.Parameter{Column: declared.column("result"), Out: true})
			continue
		}
		// The catalogue does not tell which parameters have defaults; the server refuses a call that lacks another.
		column := declared.column(strings.TrimPrefix(row[0].Str(), "@"))
		column.HasDefault = true
		procedure.Parameters = append(procedure.Parameters, dialect.Parameter{Column: column, In: true, Out: row[5].Bool()})
	}
	procedure.Parameters = append(procedure.Parameters, returned...)
	return procedure, nil
}

func (s *session) Call(ctx context.Context, procedure *dialect.Procedure, args []bus.Value) ([]bus.Value, error) {
	answer, err := s.answer(ctx, callStatement(procedure, args))
	if err != nil {
		return nil, err
	}
	values, outputs := make([]bus.Value, len(procedure.Parameters)), answer[1:]
	for i, parameter := range procedure.Parameters {
		if parameter.Out {
			values[i], outputs = outputs[0].At(0), outputs[1:]
		}
	}
	return values, nil
}

// callStatement passes each value through a variable of the parameter's type, and answers with the outputs.
func callStatement(procedure *dialect.Procedure, args []bus.Value) dialect.Statement {
	sql, outputs := compose(), ""
	var passed []string
	for i, parameter := range procedure.Parameters {
		variable := "@v" + strconv.Itoa(i+1)
		switch {
		case procedure.Function && parameter.Out:
			continue
		case procedure.Function && args[i].IsAbsent():
			passed = append(passed, "DEFAULT")
			continue
		case args[i].IsAbsent() && !parameter.Out:
			continue
		}
		sql.SQL("DECLARE ", variable, " ", variableType(parameter.Column))
		if !args[i].IsNull() {
			sql.SQL(" = ").Arg(args[i])
		}
		sql.SQL(";\n")
		switch {
		case procedure.Function:
			passed = append(passed, variable)
		case parameter.Out:
			passed, outputs = append(passed, "@"+parameter.Name+" = "+variable+" OUTPUT"), outputs+", "+variable
		default:
			passed = append(passed, "@"+parameter.Name+" = "+variable)
		}
	}
	if list := strings.Join(passed, ", "); procedure.Function {
		outputs = ", " + quoteName(procedure.Name) + "(" + list + ")"
	} else {
		sql.SQL("EXEC ", quoteName(procedure.Name), " ", list, ";\n")
	}
	return sql.SQL("SELECT 0 AS ", resultColumn, outputs).Statement()
}

// variableType avoids the old large types, which a variable cannot have.
func variableType(c *dialect.Column) string {
	switch spelt := codecOf(c).spelt; spelt {
	case "text", "ntext", "image":
		return stagedType(c)
	default:
		return spelt
	}
}
