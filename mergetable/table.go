package mergetable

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
	case t.Engine != byVersion && t.Engine != aggregate && t.VersionColumn != "":
		return fmt.Errorf("%s needs %s to be version or aggregate", versionProperty, engineProperty)
	case t.Engine != aggregate && len(t.Aggregates) > 0:
		return fmt.Errorf("%s%s needs %s to be aggregate", aggregateProperty, firstName(t.Aggregates), engineProperty)
	case t.Engine == byVersion && t.VersionColumn == "":
		return fmt.Errorf("%s is missing, and the version engine needs it", versionProperty)
	case slices.Contains(t.Key, t.DeleteColumn):
		return fmt.Errorf("%s names a column of the key", deleteProperty)
	case t.VersionColumn != "":
		t.version, err = t.column(versionProperty, t.VersionColumn, "an integer or a date", func(t value.Type) bool {
			return t.IsInteger() || t.IsTemporal()
		})
	}
	for _, name := range slices.Sorted(maps.Keys(t.Aggregates)) {
		err = errors.Join(err, t.checkAggregate(name, t.Aggregates[name]))
	}
	if err != nil {
		return err
	}
	return t.checkUnit()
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
