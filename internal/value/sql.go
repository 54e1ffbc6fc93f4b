package value

var sqlTypeNames = map[Type]string{
	TinyInt: "byte", SmallInt: "short", Int: "integer", Long: "long", Decimal: "double", String: "keyword", Struct: "object", Array: "nested",
	Dynamic: "keyword",
}

// SQLName is what the plugin's SQL calls the type. isText is for a string that its index analyses.
func (t Type) SQLName(isText bool) string {
	if t == String && isText {
		return "text"
	}
	if name, ok := sqlTypeNames[t]; ok {
		return name
	}
	return t.String()
}
