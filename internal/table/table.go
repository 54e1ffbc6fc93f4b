package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/primarykey"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// The merge engines.
const (
	lastRow   = "last_row"
	firstRow  = "first_row"
	byVersion = "version"
	aggregate = "aggregate"
)

// table is a declaration checked against its index's mappings.
type table struct {
	*primarykey.Declaration
	index   string
	schema  *schema.Table
	key     []*schema.Field
	version *schema.Field
}

func openTable(index string, mappings gjson.Result) (*table, error) {
	d, err := primarykey.FromMeta(mappings.Get("_meta").Raw)
	if err != nil {
		return nil, fmt.Errorf("[%s]: %w", index, err)
	}
	t := &table{Declaration: d, index: index, schema: schema.Parse("", index, `{`+quote(index)+`:{"mappings":`+mappings.Raw+`}}`)}
	for i, name := range d.Key {
		f, err := t.column(keyProperty, name, "a string, integer, boolean, date or ip", func(t value.Type) bool {
			return t.IsInteger() || t.IsTemporal() || t == value.String || t == value.Boolean || t == value.IP
		})
		if err != nil {
			return nil, err
		}
		if slices.Contains(d.Key[:i], name) {
			return nil, fmt.Errorf("%s names [%s] twice", keyProperty, name)
		}
		t.key = append(t.key, f)
	}
	return t, t.checkEngine()
}

func (t *table) checkEngine() (err error) {
	switch {
	case !slices.Contains([]string{lastRow, firstRow, byVersion, aggregate}, t.Engine):
		return fmt.Errorf("%s is [%s], but must be first_row, last_row, version or aggregate", engineProperty, t.Engine)
	case t.Engine != byVersion && t.VersionColumn != "":
		return fmt.Errorf("%s needs %s to be version", versionProperty, engineProperty)
	case t.Engine != aggregate && len(t.Aggregates) > 0:
		return fmt.Errorf("%s%s needs %s to be aggregate", aggregateProperty, firstName(t.Aggregates), engineProperty)
	case t.Engine == byVersion && t.VersionColumn == "":
		return fmt.Errorf("%s is missing, and the version engine needs it", versionProperty)
	case t.Engine == byVersion:
		t.version, err = t.column(versionProperty, t.VersionColumn, "an integer or a date", func(t value.Type) bool {
			return t.IsInteger() || t.IsTemporal()
		})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Aggregates)) {
		err = errors.Join(err, t.checkAggregate(name, t.Aggregates[name]))
	}
	return err
}

func (t *table) checkAggregate(name, function string) error {
	property := aggregateProperty + name
	rule, ok := columnRules[function]
	switch {
	case !ok:
		return fmt.Errorf("%s is [%s], but must be one of %s", property, function, strings.Join(slices.Sorted(maps.Keys(columnRules)), ", "))
	case slices.Contains(t.Key, name):
		return fmt.Errorf("%s names a column of the key", property)
	case strings.Contains(name, "."):
		return fmt.Errorf("%s must name a top-level column", property)
	}
	_, err := t.column(property, name, rule.needs, rule.accepts)
	return err
}

func (t *table) column(property, name, needs string, accepts func(value.Type) bool) (*schema.Field, error) {
	f := t.schema.Field(name)
	if f == nil || f.Meta || f.AliasOf != "" || f.NestedIn != "" {
		return nil, fmt.Errorf("%s names [%s], which must be a field in the request's mappings", property, name)
	}
	if !accepts(f.Type) {
		return nil, fmt.Errorf("%s names [%s], which is mapped as %s but must be %s", property, name, f.Mappings[0].Type, needs)
	}
	return f, nil
}

// cell reads one value of a mapped column, exactly or not at all.
func cell(f *schema.Field, raw gjson.Result) (value.Value, error) {
	if raw.Type == gjson.Null {
		return value.Null, nil
	}
	if raw.Type != gjson.JSON {
		v := f.Decode(raw)
		if v.Kind().IsInteger() && strings.ContainsAny(raw.Raw, ".eE") && v.Double() != raw.Float() {
			v = value.Null // the cluster would drop the fraction
		}
		if !v.IsNull() {
			return v, nil
		}
	}
	return value.Null, fmt.Errorf("column [%s] must hold one %s, not %.100s", f.Path, f.Mappings[0].Type, raw.Raw)
}

// find returns what is at a dotted path, whether the row nests it or not.
func find(row gjson.Result, path string) (found gjson.Result) {
	for name, member := range row.ForEach {
		if rest, ok := strings.CutPrefix(path, name.Str); ok && rest == "" {
			return member
		} else if ok && rest[0] == '.' && member.IsObject() {
			if found = find(member, rest[1:]); found.Exists() {
				break
			}
		}
	}
	return found
}

// id returns the _id of a row.
func (t *table) id(row gjson.Result) (string, error) {
	key := make([]value.Value, len(t.key))
	for i, f := range t.key {
		var err error
		if key[i], err = cell(f, find(row, f.Path)); err != nil {
			return "", err
		}
		if key[i].IsNull() {
			return "", fmt.Errorf("the row has no value for the primary key column [%s]", f.Path)
		}
	}
	return primarykey.ID(key), nil
}

// versionOffset makes room for negative versions, which the cluster refuses.
const versionOffset = 1 << 62

// externalVersion returns the cluster's version for a row, and false if it is null.
func (t *table) externalVersion(row gjson.Result) (int64, bool, error) {
	v, err := cell(t.version, find(row, t.version.Path))
	if err != nil || v.IsNull() {
		return 0, false, err
	}
	n := ordinal(t.version, v)
	if n < -versionOffset || n >= versionOffset {
		return 0, false, fmt.Errorf("column [%s] holds %s, outside the range of a version", t.version.Path, v)
	}
	return n + versionOffset, true, nil
}

// ordinal returns a whole number that sorts as an integer or a date does.
func ordinal(f *schema.Field, v value.Value) int64 {
	switch {
	case !v.Kind().IsTemporal():
		return v.Long()
	case f.Mappings[0].Type == "date_nanos":
		return v.Time().UnixNano()
	}
	return v.Time().UnixMicro()
}
