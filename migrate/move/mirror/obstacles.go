package mirror

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/indexname"
	"pplproxy/internal/primarykey"
	"pplproxy/migrate/move/shape"
)

// Obstacle is something that a person must put right. A start and a plan look for them with the same functions.
type Obstacle struct {
	Problem string `json:"problem"`
	Remedy  string `json:"remedy"`
	// Stops is "start", or "switch" for one that a move can start with.
	Stops string `json:"stops"`
}

// The steps that an obstacle may stop.
const (
	StopsStart  = "start"
	StopsSwitch = "switch"
)

// Obstacles are all that were found.
type Obstacles []Obstacle

// Add adds one that stops the start.
func (o *Obstacles) Add(problem, remedy string) {
	*o = append(*o, Obstacle{Problem: problem, Remedy: remedy, Stops: StopsStart})
}

// Err returns a conflict that names them, or nil if there are none.
func (o Obstacles) Err() error {
	const mostNamed = 20
	var texts []string
	for _, each := range o[:min(len(o), mostNamed)] {
		texts = append(texts, each.Problem+"; "+each.Remedy)
	}
	if len(o) > mostNamed {
		texts = append(texts, fmt.Sprintf("The move's plan lists %d more", len(o)-mostNamed))
	}
	if len(texts) == 0 {
		return nil
	}
	return conflict("%s", strings.Join(texts, ". "))
}

// indexObstacles has one for each index that cannot be copied.
func (m *Mirror) indexObstacles() (found Obstacles) {
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		if copied := m.copies[name]; copied != nil && copied.uuid == m.originals[name].uuid {
			found.Add(fmt.Sprintf("to a proxy, %s and %s are two names for one cluster", m.record.From, m.record.To),
				"correct its config or, to reshape in place, give one name twice")
			break
		}
		if why, remedy := m.obstacleOf(m.originals[name]); why != "" {
			found.Add(fmt.Sprintf("[%s] cannot be copied: %s", m.originals[name].name, why), remedy)
		}
	}
	return found
}

const leaveOut = "leave it out of the move's index"

func (m *Mirror) obstacleOf(x *index) (why, remedy string) {
	const fillAnew = leaveOut + ", and fill a new index from where its documents came from"
	source := x.mappings.Get("_source")
	excluded := slices.DeleteFunc(source.Get("excludes").Array(), func(field gjson.Result) bool {
		return x.isTable() && field.Str == primarykey.Marker
	})
	switch {
	case x.closed:
		return "it is closed", "open it, or " + leaveOut
	case source.Get("enabled").Type == gjson.False:
		return "it keeps no _source", fillAnew
	case len(excluded) > 0:
		return fmt.Sprintf("%v is excluded from _source", excluded), fillAnew
	case len(source.Get("includes").Array()) > 0:
		return "_source includes only " + source.Get("includes").Raw, fillAnew
	case m.retypedColumn(x) != "":
		return fmt.Sprintf("it is a table, whose rule rests on the type of [%s]", m.retypedColumn(x)), "take that field out of mappings"
	case m.record.InPlace():
		return m.obstacleInPlace(x)
	}
	return m.obstacleOfName(x)
}

func (m *Mirror) obstacleOfName(x *index) (why, remedy string) {
	switch _, isGeneration := indexname.Generation(x.stream, x.name); {
	case x.stream != "" && !isGeneration:
		return "the other cluster cannot give a backing index this name", "take it out of the data stream, and move it as an index"
	case x.stream != "":
	case !m.record.Covers(x.name):
		return "it has joined an alias of the move, and no name or pattern of the move matches it",
			"delete the move, and start it again with a pattern that does"
	case x.isHidden() && !slices.Contains(m.record.Patterns(), x.name):
		return "it is hidden", "add its whole name to the move's index"
	case x.name[0] == '.' && m.record.Index[0] == '*':
		return "it is a cluster's own", "start the pattern with a name"
	}
	return "", ""
}

func (m *Mirror) obstacleInPlace(x *index) (why, remedy string) {
	switch {
	case x.stream != "":
		return "it belongs to a data stream, whose name cannot be an alias", "change the stream's template and roll it over, or move it"
	case x.isHidden() || x.name[0] == '.':
		return "it is hidden or starts with a dot, so patterns that match it would match its copy", leaveOut
	case x.blocks.readOnly:
		return "it is read-only, so a switch could not replace it", "set index.blocks.write in place of index.blocks.read_only"
	}
	return "", ""
}

// retypedColumn returns one that a table's declaration names, and that the overlay gives another type.
func (m *Mirror) retypedColumn(x *index) string {
	if m.record.Turn > 0 || m.overlay.IsEmpty() || !x.isTable() {
		return ""
	}
	var columns []string
	for _, name := range x.mappings.Get("_meta." + primarykey.MetaKey + ".[primary_key,version_column,aggregates.@keys]|@flatten").Array() {
		columns = append(columns, name.Str)
	}
	return m.overlay.RetypedField(x.mappings.Raw, append(columns, primarykey.Marker, primarykey.State))
}

// startObstacles are those that can be told before anything is made.
func (m *Mirror) startObstacles(ctx context.Context) (Obstacles, error) {
	found := m.indexObstacles()
	for _, name := range slices.Sorted(maps.Keys(m.originals)) {
		if why := m.clashOf(name); why != "" {
			found.Add(fmt.Sprintf("[%s] exists on %s, and %s", name, m.record.To, why), "delete or rename it there")
		}
	}
	ofAliases, err := m.aliasObstacles(ctx)
	return append(found, ofAliases...), err
}

// clashOf says why an index that is there already cannot be changed into the copy, or is "".
func (m *Mirror) clashOf(name string) string {
	copied := m.copies[name]
	if copied == nil {
		return ""
	}
	if shards := gjson.Parse(m.overlay.Setting(shape.Shards)); shards.Int() > 0 && shards.Int() != copied.layout[0] {
		return fmt.Sprintf("has %d shards", copied.layout[0])
	}
	present := fieldsOf(copied.mappings)
	wanted := fieldsOf(gjson.Parse(m.mappingsFor(name)))
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		if other, exists := present[path]; exists && typeOf(other) != typeOf(wanted[path]) {
			return fmt.Sprintf("has the field [%s] as %s, not as %s", path, typeOf(other), typeOf(wanted[path]))
		}
	}
	return ""
}

// aliasObstacles has the aliases that would be left with indices on two clusters.
func (m *Mirror) aliasObstacles(ctx context.Context) (found Obstacles, err error) {
	if m.record.InPlace() {
		return nil, nil
	}
	for _, names := range indexname.Lists(aliasesOf(m.originals)) {
		members, err := get(ctx, m.from, cluster.Path("_alias", names))
		if err != nil {
			return nil, err
		}
		for name, body := range members.ForEach {
			if m.originals[name.Str] == nil {
				found.Add(fmt.Sprintf("the alias %s also stands for [%s], which is not in the move", body.Get("aliases.@keys").Raw, name.Str),
					"add it to the move's index")
			}
		}
	}
	return found, nil
}
