package mongoout

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/millrace/millrace/engine/internal/bus"
	"github.com/millrace/millrace/engine/internal/fault"
)

// deepestJSON leaves room under the 100 levels that MongoDB stores.
const deepestJSON = 90

var bsonTypes = []string{"int32", "int64", "double", "decimal128", "string", "bool", "date", "binary", "uuid", "object_id"}

var busTypes = map[string]bus.Type{
	"int32": bus.Int, "int64": bus.Int, "double": bus.Float, "decimal128": bus.Decimal, "string": bus.String,
	"bool": bus.Bool, "date": bus.TimestampTZ, "binary": bus.Bytes, "uuid": bus.UUID,
}

// bsonValue converts a value exactly, to the named type or else to its own.
func bsonValue(v bus.Value, as string) (_ any, err error) {
	target, named := busTypes[as]
	if !named {
		target = v.Type()
	}
	switch v, err = bus.Convert(v, target); {
	case err != nil || v.IsNull():
		return nil, err
	case as == "object_id":
		return objectID(v)
	case as == "int32" && (v.Int() < math.MinInt32 || v.Int() > math.MaxInt32):
		return nil, fault.New(fault.BadData, "%s does not fit an int32", v)
	case as == "int32":
		return int32(v.Int()), nil
	case v.IsInfinite():
		return nil, fault.New(fault.BadData, "MongoDB has no date %s; store the field as a string with types", v)
	}
	switch v.Type() {
	case bus.Bool:
		return v.Bool(), nil
	case bus.Int:
		return v.Int(), nil
	case bus.Float:
		return v.Float(), nil
	case bus.Decimal:
		return decimal(v.Str())
	case bus.Date, bus.Timestamp, bus.TimestampTZ:
		return bson.NewDateTimeFromTime(v.Time()), nil
	case bus.Bytes:
		return bson.Binary{Data: v.Bytes()}, nil
	case bus.UUID:
		return bson.Binary{Subtype: bson.TypeBinaryUUID, Data: v.Bytes()}, nil
	}
	if !utf8.ValidString(v.Str()) {
		return nil, fault.New(fault.BadData, "%s is not valid UTF-8", v)
	}
	if v.Type() == bus.JSON {
		return fromJSON(gjson.Parse(v.Str()), 0)
	}
	return v.Text(), nil
}

func objectID(v bus.Value) (any, error) {
	if v.Type() == bus.Bytes && len(v.Bytes()) == len(bson.ObjectID{}) {
		return bson.ObjectID(v.Bytes()), nil
	}
	id, err := bson.ObjectIDFromHex(v.Text())
	if err != nil {
		return nil, fault.New(fault.BadData, "%s is not an ObjectId (24 hex digits, or 12 bytes)", v)
	}
	return id, nil
}

func decimal(text string) (any, error) {
	number, err := bson.ParseDecimal128(text)
	if err != nil {
		return nil, fault.New(fault.BadData, "%s does not fit the 34 digits of a Decimal128; round it, or store the field as a string with types", bus.DecimalValue(text))
	}
	return number, nil
}

// fromJSON reads plain JSON. Extended JSON would let a value choose its own type, code included.
func fromJSON(value gjson.Result, depth int) (_ any, err error) {
	switch {
	case depth > deepestJSON:
		return nil, fault.New(fault.BadData, "the JSON nests deeper than %d levels", deepestJSON)
	case value.Type == gjson.Number:
		if whole, err := strconv.ParseInt(value.Raw, 10, 64); err == nil {
			return whole, nil
		}
		return decimal(value.Raw)
	case value.Type != gjson.JSON:
		return value.Value(), nil
	}
	document, array := bson.D{}, bson.A{}
	for key, inner := range value.ForEach {
		converted, err := fromJSON(inner, depth+1)
		switch {
		case err != nil:
			return nil, err
		case strings.ContainsRune(key.Str, 0):
			return nil, fault.New(fault.BadData, "the JSON has a name with a NUL in it")
		case value.IsArray():
			array = append(array, converted)
		default:
			document = append(document, bson.E{Key: key.Str, Value: converted})
		}
	}
	if value.IsArray() {
		return array, nil
	}
	return document, nil
}
