package proxy

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/diag"
	"pplproxy/internal/sqltext"
	"pplproxy/internal/value"
)

// readSQLKeys takes the keys of a body that only SQL has, or that mean something else there.
func (request *pplRequest) readSQLKeys(body gjson.Result) (err error) {
	if request.FetchSize < 0 {
		return diag.New(diag.Semantic, "fetch_size must be 0 or more, not %d", request.FetchSize)
	}
	if !sqltext.Lists(request.Text) { // the JDBC driver does not follow the cursor of a list
		request.pageSize = request.FetchSize
	}
	request.FetchSize = 0
	if request.Filter, err = filterOf(body.Get("filter")); err != nil {
		return err
	}
	zone, _ := value.ParseZone(strings.TrimSpace(request.TimeZone)) // the engine refuses an unknown one
	request.Parameters, err = parametersOf(body.Get("parameters"), zone)
	return err
}

func filterOf(filter gjson.Result) (string, error) {
	var compact bytes.Buffer
	switch {
	case filter.Type == gjson.Null || (filter.IsObject() && len(filter.Map()) == 0):
		return "", nil
	case !filter.IsObject() || filter.Get("@keys.#").Int() > 1 || json.Compact(&compact, []byte(filter.Raw)) != nil:
		return "", diag.New(diag.Syntax, "filter must be one query of the cluster's DSL").
			Hint(`write {"range": {"age": {"gte": 18}}}, and put several queries in a bool`)
	}
	return compact.String(), nil
}

// parameterTypes gives each name the type that a literal of it has.
var parameterTypes = map[string]value.Type{
	"boolean": value.Boolean, "byte": value.Int, "short": value.Int, "integer": value.Int, "long": value.Long,
	"float": value.Double, "double": value.Double, "keyword": value.String, "string": value.String, "text": value.String,
	"date": value.Date, "time": value.Time, "timestamp": value.Timestamp, "datetime": value.Timestamp, "ip": value.IP,
}

func parametersOf(list gjson.Result, zone value.Zone) (values []value.Value, err error) {
	const example = `write [{"type": "integer", "value": 30}]`
	if list.Type != gjson.Null && !list.IsArray() {
		return nil, diag.New(diag.Syntax, "parameters must be a list").Hint(example)
	}
	for i, parameter := range list.Array() {
		name, given := strings.ToLower(parameter.Get("type").Str), parameter.Get("value")
		of, known := parameterTypes[name]
		switch {
		case name == "null" || (name != "" && given.Raw == "null"):
			values = append(values, value.Null)
		case name == "" || !given.Exists():
			return nil, diag.New(diag.Syntax, "parameter %d needs a type and a value", i+1).Hint(example)
		case !known:
			return nil, diag.New(diag.Semantic, "parameter %d has the unknown type %.50q", i+1, name).
				Hint("use boolean, integer, long, double, keyword, date, time, timestamp, ip or null")
		default:
			v, ok := parameterOf(given, of, zone)
			if !ok {
				return nil, diag.New(diag.Type, "parameter %d is not of the type %s: %.100s", i+1, name, given.Raw)
			}
			values = append(values, v)
		}
	}
	return values, nil
}

// parameterOf converts a value only if nothing of it is lost.
func parameterOf(given gjson.Result, of value.Type, zone value.Zone) (value.Value, bool) {
	text := given.Raw
	if given.Type == gjson.JSON || (given.Type == gjson.String && json.Unmarshal([]byte(controlEscapes.Replace(given.Raw)), &text) != nil) {
		return value.Null, false
	}
	switch {
	case of.IsInteger():
		n, err := strconv.ParseInt(text, 10, 64)
		return value.OfInteger(of, n), err == nil && value.Fits(of, n)
	case of == value.Date: // which is also the plugin's name for a timestamp
		v, ok := zone.Parse(text)
		return v, ok && v.Kind() != value.Time
	}
	return zone.Coerce(value.OfString(text), of)
}
