package schema

import "strings"

// View says which documents a table's searches read. The zero value is all of them, as they are now.
type View struct {
	// Snapshot is the id of a point in time, which has SnapshotShards shards.
	Snapshot       string
	SnapshotShards int
	// Shard, if OfShards is positive, is the one number whose shards are read, of so many.
	Shard, OfShards int
	// Copies is a preference among the copies of a shard, and Routing a value that chooses a shard.
	Copies, Routing string
}

// Viewing returns the table with a changed view.
func (t *Table) Viewing(change func(*View)) *Table {
	viewed := *t
	change(&viewed.View)
	return &viewed
}

// Live returns the table with all its documents, as they are now.
func (t *Table) Live() *Table { return t.Viewing(func(v *View) { *v = View{} }) }

// OnShard returns the table with the shards of one number alone.
func (t *Table) OnShard(number, of int) *Table {
	return t.Viewing(func(v *View) { v.Shard, v.OfShards = number, of })
}

// OnCopies returns the table with the shard copies that a preference chooses.
func (t *Table) OnCopies(preference string) *Table {
	return t.Viewing(func(v *View) { v.Copies = preference })
}

// Extent says how much of its source a table has.
type Extent uint8

// The extents.
const (
	// Whole is all indices of the source.
	Whole Extent = iota
	// Named is those that a time range reaches, which Pattern names.
	Named
	// Filtered is the same where searches must go to the source as it is written, and leave out its other indices.
	Filtered
)

// As returns the table with an extent. It is t itself if nothing changes.
func (t *Table) As(extent Extent, isStandIn bool) *Table {
	if t.Extent == extent && t.IsStandIn == isStandIn {
		return t
	}
	changed := *t
	changed.Extent = extent
	changed.IsStandIn = isStandIn
	changed.Pattern = t.Written
	if extent == Named {
		changed.Pattern = strings.Join(t.Indices, ",")
	}
	return &changed
}
