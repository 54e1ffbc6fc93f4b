package mergetable

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/internal/primarykey"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// scanRow reuses the memory of into.
func scanRow(text string, into nodes) (nodes, error) {
	row, err := scan(text, into)
	for member := range row.children() {
		if strings.HasPrefix(member[0].name, primarykey.Marker) {
			return nil, fmt.Errorf("columns that start with %s are reserved", primarykey.Marker)
		}
	}
	return row, err
}

// valueOf returns the one value that a row has for a column.
func valueOf(row nodes, f *schema.Field) (value.Value, error) {
	switch raw, count := find(row, f.Path); count {
	case 0:
		return value.Null, nil
	case 1:
		return cell(f, raw)
	}
	return value.Null, fmt.Errorf("column [%s] must hold one %s, but the row has it twice", f.Path, f.Mappings[0].Type)
}

// find counts what is at a dotted path, whether the row nests it or not, and returns
// the last. An array on the way stands for what is in it.
func find(in nodes, path string) (raw string, count int) {
	for child := range in.children() {
		found, n := child[0].raw, 0
		switch rest, ok := strings.CutPrefix(path, child[0].name); {
		case in[0].raw[0] == '[':
			_, n = find(child, path)
			found = in[0].raw
		case ok && rest == "":
			n = 1
		case ok && rest[0] == '.':
			found, n = find(child, rest[1:])
		}
		if n > 0 {
			raw, count = found, count+n
		}
	}
	return raw, count
}

// cell reads one value of a mapped column, exactly or not at all.
func cell(f *schema.Field, raw string) (value.Value, error) {
	// The usual cases need no decoder.
	switch {
	case raw == "null":
		return value.Null, nil
	case f.Type == value.String && raw[0] == '"' && !strings.Contains(raw, `\`):
		return value.OfString(raw[1 : len(raw)-1]), nil
	case f.Type.IsInteger() && raw[0] >= '0' && raw[0] <= '9':
		if n, err := strconv.ParseInt(raw, 10, 64); err == nil && value.Fits(f.Type, n) {
			return value.OfLong(n), nil
		}
	case f.Type == value.Double && raw[0] >= '0' && raw[0] <= '9':
		if number, err := strconv.ParseFloat(raw, 64); err == nil {
			return value.OfDouble(number), nil
		}
	}
	if raw[0] != '{' && raw[0] != '[' {
		v := f.Decode(gjson.Result{Raw: raw})
		if v.Kind().IsInteger() && strings.ContainsAny(raw, ".eE") && v.Double() != gjson.Parse(raw).Float() {
			v = value.Null // the cluster would drop the fraction
		}
		if !v.IsNull() {
			return v, nil
		}
	}
	return value.Null, fmt.Errorf("column [%s] must hold one %s, not %.100s", f.Path, f.Mappings[0].Type, raw)
}

// id returns the _id of a row.
func (t *table) id(row nodes) (string, error) {
	key := make([]value.Value, 0, 4)
	for _, f := range t.key {
		part, err := valueOf(row, f)
		if err != nil {
			return "", err
		}
		if part.IsNull() {
			return "", fmt.Errorf("the row has no value for the primary key column [%s]", f.Path)
		}
		key = append(key, part)
	}
	return strings.Clone(primarykey.ID(key)), nil // it outlives the row
}

// versionOffset makes room for negative versions, which the cluster refuses.
const versionOffset = 1 << 62

// externalVersion returns the cluster's version for a row, and false if it is null.
func (t *table) externalVersion(row nodes) (int64, bool, error) {
	v, err := valueOf(row, t.version)
	if err != nil || v.IsNull() {
		return 0, false, err
	}
	n := ordinal(t.version, v)
	if n < -versionOffset || n >= versionOffset {
		return 0, false, fmt.Errorf("column [%s] holds %s, outside the range of a version", t.version.Path, v)
	}
	return n + versionOffset, true, nil
}

// marksDelete reports whether a row stands for the delete of its key.
func (t *table) marksDelete(row nodes) bool {
	if t.DeleteColumn == "" {
		return false
	}
	raw, count := find(row, t.DeleteColumn)
	return count == 1 && slices.Contains(t.DeleteValues, gjson.Parse(raw).String())
}

// upserted returns the row of an update that is only a document, to be stored whether or not its key is.
func upserted(update string) (string, error) {
	parts := gjson.GetMany(update, "doc", "doc_as_upsert", "upsert", "script")
	if !parts[0].IsObject() || parts[3].Exists() || (!parts[1].Bool() && parts[2].Raw != parts[0].Raw) {
		return "", errUpdate
	}
	return parts[0].Raw, nil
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
