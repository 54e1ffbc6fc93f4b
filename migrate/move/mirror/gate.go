package mirror

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
	"pplproxy/migrate/move/route"
)

// A proxy's write to the copy may arrive at any later time, when the copy serves. So each names a gate: an ingest
// pipeline without processors, which leaves a document as it is. A gate is used only once the record is seen
// unsealed after its creation, and a switch deletes all gates after it has sealed the record.

// noGate is the pipeline of a write that does no harm when it is late.
const noGate = "_none"

var errGateShut = errors.New("a switch has shut the way to the copy")

func (m *Mirror) isThisTurn(now route.Record) bool {
	return now.ID == m.record.ID && now.Turn == m.record.Turn
}

// confirm returns nil if all that was read and done before the call came before the last look of a switch.
func (m *Mirror) confirm(ctx context.Context) error {
	view, err := m.store.Read(ctx, m.record.Serving())
	if err != nil {
		return err
	}
	if now, isLive := view.Find(m.isThisTurn); !isLive || now.IsRenaming() || (now.Phase == route.Sealed && !m.isSealed) {
		return errNotOwner
	}
	return nil
}

func gatePrefix(r route.Record) string { return route.GatePrefix + r.ID + "-" }

// newGateName is never used twice, since a creation that got no answer may yet be carried out.
func newGateName(r route.Record) string { return gatePrefix(r) + rand.Text()[:8] }

// openGate returns a gate, which may be used after the next confirm.
func (m *Mirror) openGate(ctx context.Context) (string, error) {
	gate := newGateName(m.record)
	body := dsl.Object{"description": "The move " + m.record.Name + " writes through this. It changes nothing.", "processors": []any{}}
	if err := send(ctx, m.to, http.MethodPut, body, "_ingest", "pipeline", gate); err != nil {
		return "", err
	}
	return gate, nil
}

// shutGates stops every write to the copy that is still on its way, or in a paused proxy.
func (m *Mirror) shutGates(ctx context.Context) error {
	if err := change(ctx, m.to, http.MethodDelete, nil, "_ingest", "pipeline", gatePrefix(m.record)+"*"); err != nil {
		return err
	}
	if err := m.dropTemplateGates(ctx); err != nil {
		return err
	}
	return m.removeAliasGates(ctx)
}

// removeAliasGates removes those that the last look has seen.
func (m *Mirror) removeAliasGates(ctx context.Context) error {
	indices := slices.Collect(maps.Values(m.copies))
	if m.record.InPlace() {
		indices = slices.Concat(indices, slices.Collect(maps.Values(m.originals)), slices.Collect(maps.Values(m.clones)))
	}
	return dropAliasGates(ctx, m.to, namesIn(slices.DeleteFunc(indices, func(x *index) bool { return len(x.gates) == 0 })))
}

func dropAliasGates(ctx context.Context, c *cluster.Cluster, names []string) error {
	for _, list := range indexname.Lists(names) {
		if err := change(ctx, c, http.MethodDelete, nil, list, "_alias", route.GatePrefix+"*"); err != nil {
			return err
		}
	}
	return nil
}

// throughGate calls use with an alias of some indices, if it may once that is there. A switch removes the alias.
func throughGate(ctx context.Context, c *cluster.Cluster, r route.Record, names []string, may func() error, use func(string) error) error {
	gate := newGateName(r)
	add := dsl.Object{"add": dsl.Object{"indices": names, "alias": gate, "is_hidden": true}}
	if err := change(ctx, c, http.MethodPost, dsl.Object{"actions": []dsl.Object{add}}, "_aliases"); err != nil {
		return err
	}
	err := may()
	if err == nil {
		err = use(gate)
	}
	for _, list := range indexname.Lists(names) {
		err = errors.Join(err, change(ctx, c, http.MethodDelete, nil, list, "_alias", gate))
	}
	return err
}

// leave removes what a runner may have put back after its move had ended or turned.
func (r *runner) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	var err error
	if r.gate != "" {
		err = change(ctx, r.to, http.MethodDelete, nil, "_ingest", "pipeline", r.gate)
	}
	if view, _ := r.store.Known(); view.Record(r.record.ID).Ended {
		err = errors.Join(err, r.dropWork(ctx))
	}
	if err != nil {
		slog.Warn("a move could not clear up after itself", "move", r.record.Name, "error", err.Error())
	}
}

// change sends a change of the cluster's state, and returns nil only if all nodes have it, or there was nothing to change.
func change(ctx context.Context, c *cluster.Cluster, method string, body any, path ...string) error {
	reply, err := c.Do(ctx, cluster.Request{Method: method, Path: cluster.Path(path...), Body: body})
	if cluster.HasStatus(err, http.StatusNotFound) && method == http.MethodDelete {
		return nil
	}
	if err == nil && gjson.Get(reply, "acknowledged").Type == gjson.False {
		return errors.New("not all nodes have taken " + method + " " + cluster.Path(path...))
	}
	return err
}

// withoutGates takes the move's own aliases out of those of an index.
func withoutGates(aliases gjson.Result) (_ gjson.Result, gates []string) {
	var members []string
	for name, options := range aliases.ForEach {
		if strings.HasPrefix(name.Str, route.GatePrefix) {
			gates = append(gates, name.Str)
		} else {
			members = append(members, name.Raw+":"+options.Raw)
		}
	}
	return gjson.Parse("{" + strings.Join(members, ",") + "}"), gates
}
