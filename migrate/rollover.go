package migrate

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/route"
	"pplproxy/migrate/named"
)

// rollOver sees to it that the new index is served where it is made, and is named after today if its forerunners were.
func (x *exchange) rollOver() error {
	to, err := x.oneShare(x.Index)
	if err != nil {
		return err
	}
	body, err := x.wholeBody()
	if err != nil {
		return err
	}
	x.aimAt(to)
	next := x.ID
	if next == "" {
		trial := x.forMerging(x.r.URL.EscapedPath(), body)
		trial.Query.Set("dry_run", "true")
		reply := x.send(to.cluster, trial)
		if reply.Status != http.StatusOK {
			return reply
		}
		if next, err = x.nextByDate(to.cluster, reply.Get("old_index").Str); err != nil {
			return err
		} else if next == "" {
			next = reply.Get("new_index").Str
		} else {
			x.setPath(strings.TrimSuffix(x.r.URL.EscapedPath(), "/") + cluster.Path(next))
		}
	}
	if !slices.ContainsFunc(to.routes, (*Route).isFromFile) { // else it is reached through the alias
		if next, _, err = x.routesOf("", next); err != nil {
			return err
		} else if err := x.checkServed(to.cluster, named.Indices{Read: []string{next}}); err != nil {
			return err
		}
	}
	x.passTo(to.cluster)
	return nil
}

var generation = regexp.MustCompile(`^(<.*-)(\d+)>$`)

// nextByDate returns the date math for the index after a copy whose original was created with some, and otherwise "".
func (x *exchange) nextByDate(on, index string) (string, error) {
	if !slices.ContainsFunc(x.view.Moves, func(r route.Record) bool { return r.Concerns(index) }) {
		return "", nil
	}
	settings, err := x.cluster(on).Do(route.AsService(x.r.Context()), cluster.Request{
		Method: http.MethodGet, Path: cluster.Path(index, "_settings", indexname.CreatedAs),
	})
	parts := generation.FindStringSubmatch(gjson.Get(settings, "*.settings."+indexname.CreatedAs).Str)
	if parts == nil {
		return "", err
	}
	number, err := strconv.Atoi(parts[2])
	return fmt.Sprintf("%s%06d>", parts[1], number+1), err
}
