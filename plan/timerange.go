package plan

import (
	"cmp"
	"slices"
	"time"

	"pplproxy/internal/function"
	"pplproxy/internal/schema"
	"pplproxy/internal/value"
)

// TimeRange is the times that filters allow in one column.
type TimeRange struct {
	// From and To are both included. A zero end is open.
	From, To time.Time
	// Apart is set if the two ends come from separate conditions. A row with several
	// times can then meet each with another, and have none between them.
	Apart bool
}

// IsOpen reports whether the range allows any time.
func (r TimeRange) IsOpen() bool { return r.From.IsZero() && r.To.IsZero() }

// and is the range of the rows that two conditions both keep.
func (r TimeRange) and(other TimeRange) TimeRange {
	lower, upper := &r, &r
	if !other.From.IsZero() && (r.From.IsZero() || other.From.After(r.From)) {
		lower = &other
	}
	if !other.To.IsZero() && (r.To.IsZero() || other.To.Before(r.To)) {
		upper = &other
	}
	hasBothEnds := !lower.From.IsZero() && !upper.To.IsZero()
	return TimeRange{From: lower.From, To: upper.To, Apart: hasBothEnds && (lower != upper || lower.Apart)}
}

// or is the shortest range that holds both.
func (r TimeRange) or(other TimeRange) TimeRange {
	if other.From.IsZero() || (!r.From.IsZero() && other.From.Before(r.From)) {
		r.From = other.From
	}
	if other.To.IsZero() || (!r.To.IsZero() && other.To.After(r.To)) {
		r.To = other.To
	}
	r.Apart = (r.Apart || other.Apart) && !r.From.IsZero() && !r.To.IsZero()
	return r
}

// TimeRangeOf returns the range that the filters of a plan give a time in its rows. For a
// span, that is the range of the times in it. The zone says when a date begins.
func TimeRangeOf(n Node, e Expr, zone value.Zone) TimeRange {
	f := newRangeFinder(zone.Instant, zone.Parse)
	f.visit(n)
	return f.rangeOf(e)
}

// FirstTimeRange returns the first of some columns that the filters of a plan bound, with its range.
func FirstTimeRange(n Node, columns []*Column, zone value.Zone) (*Column, TimeRange) {
	f := newRangeFinder(zone.Instant, zone.Parse)
	f.visit(n)
	for _, column := range columns {
		if found := f.rangeOf(column); !found.IsOpen() {
			return column, found
		}
	}
	return nil, TimeRange{}
}

// ScanRange is the range of a scan's documents in a field whose index can find them.
type ScanRange struct {
	TimeRange
	Path   string
	Column *Column
	// Bounds are the filters' plain comparisons of Column. Other conditions may narrow the range further.
	Bounds []Bound
}

// ScanRangeOf returns the time range that filters give the scan below n, as ScanBelow finds it.
func ScanRangeOf(n Node) (ScanRange, bool) {
	scan := ScanBelow(n)
	if scan == nil {
		return ScanRange{}, false
	}
	f := newRangeFinder(nil, nil)
	f.visit(n)
	for _, column := range f.compared {
		path := scan.PathOf(column)
		if path == "" {
			column = f.originOf(column)
			path = scan.PathOf(column)
		}
		if found := f.rangeOf(column); !found.IsOpen() && scan.Table.Field(path).IsIndexedTime() {
			bounds := slices.DeleteFunc(f.bounds, func(b Bound) bool { return b.Column != column })
			return ScanRange{TimeRange: found, Path: path, Column: column, Bounds: bounds}, true
		}
	}
	return ScanRange{}, false
}

// ranges has a range for some columns, each of which is its own origin.
type ranges map[*Column]TimeRange

// rangeFinder follows the times of a plan from its scans up.
type rangeFinder struct {
	// instant and parse read dates and text. Without them only timestamps count.
	instant func(value.Value) time.Time
	parse   func(string) (value.Value, bool)
	// origins maps a column to an earlier one with the same times.
	origins map[*Column]*Column
	found   ranges
	// compared lists the columns that conditions bound, and bounds the plain comparisons among those.
	compared []*Column
	bounds   []Bound
}

func newRangeFinder(instant func(value.Value) time.Time, parse func(string) (value.Value, bool)) *rangeFinder {
	return &rangeFinder{instant: instant, parse: parse, origins: map[*Column]*Column{}, found: ranges{}}
}

func (f *rangeFinder) visit(n Node) {
	if union, ok := n.(*Union); ok {
		f.unite(union)
		return
	}
	for _, input := range Inputs(n) {
		f.visit(input)
	}
	switch n := n.(type) {
	case *Scan:
		f.joinAliases(n)
	case *Extend:
		f.define(n.Computed)
	case *Aggregate:
		f.define(n.Keys)
	case *Filter:
		for _, condition := range Conjuncts(n.Condition) {
			f.found.narrow(f.allowedBy(condition))
			f.bounds = append(f.bounds, TimeBoundsOf(condition)...)
		}
	}
}

func (r ranges) narrow(other ranges) {
	for column, allowed := range other {
		r[column] = r[column].and(allowed)
	}
}

// unite looks at each arm afresh, since two can filter the same columns.
func (f *rangeFinder) unite(n *Union) {
	for i, arm := range n.Arms {
		inArm := newRangeFinder(f.instant, f.parse)
		inArm.visit(arm.Input)
		for j, column := range n.Output {
			allowed := inArm.rangeOf(arm.Values[j])
			if i > 0 {
				allowed = allowed.or(f.found[column])
			}
			f.found[column] = allowed
		}
	}
}

// joinAliases gives one origin to the columns that read the same field in every index.
func (f *rangeFinder) joinAliases(n *Scan) {
	readers := map[string]*Column{}
	for _, read := range n.Fields {
		if !read.Column.Of.IsTemporal() || read.Kind != schema.Stored {
			continue
		}
		field := n.Table.Field(read.Path)
		if field == nil || field.SubField || !field.Everywhere ||
			slices.ContainsFunc(field.Mappings, func(m schema.Mapping) bool { return m.Source != field.AliasOf }) {
			continue
		}
		source := cmp.Or(field.AliasOf, field.Path)
		readers[source] = cmp.Or(readers[source], read.Column)
		f.origins[read.Column] = readers[source]
	}
}

func (f *rangeFinder) define(assignments []Assignment) {
	for _, a := range assignments {
		if column := timeColumn(a.Value); column != nil {
			f.origins[a.Column] = f.originOf(column)
		} else if allowed := f.rangeOf(a.Value); !allowed.IsOpen() {
			f.found[a.Column] = allowed
		}
	}
}

func (f *rangeFinder) originOf(column *Column) *Column { return cmp.Or(f.origins[column], column) }

func (f *rangeFinder) rangeOf(e Expr) TimeRange {
	if args, ok := AsCall(e, function.SpanName); ok {
		return f.rangeOf(args[0])
	}
	return f.found[f.originOf(timeColumn(e))]
}

// timeColumn returns the column that e is, perhaps as a timestamp, or nil.
func timeColumn(e Expr) *Column {
	if convert, ok := e.(*Convert); ok && convert.To == value.Timestamp {
		return timeColumn(convert.Value)
	}
	if args, ok := AsCall(e, "timestamp"); ok && len(args) == 1 {
		return timeColumn(args[0])
	}
	column, _ := e.(*Column)
	return column
}

// allowedBy returns ranges outside which a condition is never true.
func (f *rangeFinder) allowedBy(condition Expr) ranges {
	call, ok := condition.(*Call)
	if !ok {
		return nil
	}
	switch call.Fn.Name {
	case "and":
		all := ranges{}
		for _, conjunct := range Conjuncts(call) {
			all.narrow(f.allowedBy(conjunct))
		}
		return all
	case "or":
		left, right := f.allowedBy(call.Args[0]), f.allowedBy(call.Args[1])
		for column, allowed := range left {
			left[column] = allowed.or(right[column])
		}
		return left
	case "not":
		if inner, ok := call.Args[0].(*Call); ok && opposites[inner.Fn.Name] != "" {
			return f.allowedByComparison(opposites[inner.Fn.Name], inner.Args)
		}
	case "=", "in", "<", "<=", ">", ">=", function.WithinName:
		return f.allowedByComparison(call.Fn.Name, call.Args)
	}
	return nil
}

var (
	opposites = map[string]string{"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
	mirrors   = map[string]string{"=": "=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
)

func (f *rangeFinder) allowedByComparison(operator string, args []Expr) ranges {
	if _, flipped := args[0].(*Literal); flipped && mirrors[operator] != "" {
		operator, args = mirrors[operator], []Expr{args[1], args[0]}
	}
	column, limits := timeColumn(args[0]), args[1:]
	if operator == function.WithinName {
		limits = args[1:3]
	}
	times, ok := f.timesOf(limits)
	if column == nil || !ok {
		return nil
	}
	var allowed TimeRange
	switch operator {
	case "=", "in":
		allowed = TimeRange{From: slices.MinFunc(times, time.Time.Compare), To: slices.MaxFunc(times, time.Time.Compare)}
	case ">", ">=":
		allowed.From = times[0].Add(margin(operator == ">="))
	case "<", "<=":
		allowed.To = times[0].Add(-margin(operator == "<="))
	default:
		allowed.From = times[0].Add(margin(args[3].(*Literal).Value.IsTrue()))
		allowed.To = times[1].Add(-margin(args[4].(*Literal).Value.IsTrue()))
	}
	f.compared = append(f.compared, column)
	return ranges{f.originOf(column): allowed}
}

// margin is the distance from a limit to the nearest time that it allows.
func margin(included bool) time.Duration {
	if included {
		return 0
	}
	return time.Nanosecond
}

// timesOf is false unless all limits are fixed times.
func (f *rangeFinder) timesOf(limits []Expr) (times []time.Time, ok bool) {
	for _, limit := range limits {
		literal, ok := limit.(*Literal)
		if !ok {
			return nil, false
		}
		v := literal.Value
		if v.Kind() == value.String && f.parse != nil {
			v, _ = f.parse(v.Text())
		}
		switch {
		case v.Kind() == value.Timestamp:
			times = append(times, v.Time())
		case v.Kind() == value.Date && f.instant != nil:
			times = append(times, f.instant(v))
		default:
			return nil, false
		}
	}
	return times, true
}
