package schema

// TimeField returns the path of a field by which an index can find the table's documents in time, or "".
func (t *Table) TimeField() string {
	if t.Field("@timestamp").IsIndexedTime() {
		return "@timestamp"
	}
	for _, f := range t.All() {
		if f.Everywhere && f.IsIndexedTime() {
			return f.Path
		}
	}
	return ""
}
