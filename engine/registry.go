package engine

import (
	"github.com/millrace/millrace/engine/internal/dialect"
	"github.com/millrace/millrace/engine/internal/dialect/mysql"
	"github.com/millrace/millrace/engine/internal/dialect/postgres"
	"github.com/millrace/millrace/engine/internal/dialect/sqlite"
	"github.com/millrace/millrace/engine/internal/dialect/sqlserver"
	"github.com/millrace/millrace/engine/internal/operator"
	"github.com/millrace/millrace/engine/internal/operator/dataout"
	"github.com/millrace/millrace/engine/internal/operator/filein"
	"github.com/millrace/millrace/engine/internal/operator/fileout"
	"github.com/millrace/millrace/engine/internal/operator/input"
	"github.com/millrace/millrace/engine/internal/operator/mailout"
	"github.com/millrace/millrace/engine/internal/operator/mongoout"
	"github.com/millrace/millrace/engine/internal/operator/sqlout"
	"github.com/millrace/millrace/engine/internal/operator/transform"
)

// kinds lists every operator, in the order of the reference.
var kinds = []operator.Kind{
	input.Data,
	input.SQL,
	filein.Kind,
	transform.Compute,
	transform.Select,
	transform.Filter,
	transform.Lookup,
	transform.Join,
	transform.Union,
	transform.Group,
	transform.Sort,
	transform.Distinct,
	transform.Format,
	sqlout.Kind,
	dataout.Data,
	fileout.Kind,
	dataout.None,
	mailout.Kind,
	mongoout.Kind,
}

// dialects lists every SQL database.
var dialects = []dialect.Dialect{
	postgres.Dialect{},
	mysql.Dialect{},
	sqlserver.Dialect{},
	sqlite.Dialect{},
}

// otherFamilies gives the family of each URL scheme that is not a SQL database.
var otherFamilies = map[string]string{"mongodb": "mongodb", "mongodb+srv": "mongodb", "smtp": "smtp", "smtps": "smtp"}
