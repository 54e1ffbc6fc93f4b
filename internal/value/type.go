// Package value defines PPL's types and values: how they compare, convert,
// print and are stored. Every other package takes its meaning from here.
package value

// Type is both the static type of a column and the kind of a value.
//
// A value need not have its column's type: any column may hold nulls, a scalar
// column holds an Array where the field is multi-valued, and a Dynamic column
// holds anything.
type Type uint8

// The types. Numeric ones are listed from narrow to wide.
const (
	Undefined Type = iota // the type of null
	Boolean
	TinyInt
	SmallInt
	Int
	Long
	Decimal // exact; comes from literals only, and is reported as double
	Float
	Double
	String
	Date
	Time
	Timestamp
	Interval
	IP
	GeoPoint
	Binary
	Struct
	Array
	Lambda
	Dynamic // known only per value; never the kind of a value
)

var typeNames = [...]string{
	Undefined: "undefined", Boolean: "boolean", TinyInt: "tinyint", SmallInt: "smallint", Int: "int",
	Long: "bigint", Decimal: "decimal", Float: "float", Double: "double", String: "string", Date: "date",
	Time: "time", Timestamp: "timestamp", Interval: "interval", IP: "ip", GeoPoint: "geo_point",
	Binary: "binary", Struct: "struct", Array: "array", Lambda: "lambda", Dynamic: "dynamic",
}

func (t Type) String() string { return typeNames[t] }

// IsInteger reports whether t is one of the whole-number types.
func (t Type) IsInteger() bool { return t >= TinyInt && t <= Long }

// IsNumeric reports whether t is a number.
func (t Type) IsNumeric() bool { return t >= TinyInt && t <= Double }

// IsTemporal reports whether t is a date, a time or a timestamp.
func (t Type) IsTemporal() bool { return t >= Date && t <= Timestamp }

// Widen returns the narrowest type that holds both a and b without turning
// either into text, and false if there is none.
func Widen(a, b Type) (Type, bool) {
	switch {
	case a == b || b == Undefined:
		return a, true
	case a == Undefined:
		return b, true
	case a == Dynamic || b == Dynamic:
		return Dynamic, true
	case a.IsNumeric() && b.IsNumeric():
		return max(a, b), true
	case a.IsTemporal() && b.IsTemporal():
		return Timestamp, true
	}
	return Undefined, false
}
