package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
	"pplproxy/internal/indexname"
)

// textSettings decide what an index makes of text. A cluster changes them only in a closed index.
var textSettings = []string{"index.analysis.*", "index.similarity.*"}

// answerSettings decide what an index makes of a write or a search, so no copy may go without them.
var answerSettings = append([]string{
	"index.*pipeline", "index.query.*", "index.mapping.coerce", "index.mapping.ignore_malformed", "index.knn", "index.gc_deletes",
}, textSettings...)

// definition returns the settings and mappings that make an index like this one.
func (x *index) definition() (definition, settings dsl.Object) {
	settings = dsl.Object{"index.number_of_shards": x.layout[0], "index.number_of_routing_shards": max(x.layout[0], x.layout[1])}
	for key, setting := range x.settings {
		settings[key] = json.RawMessage(setting)
	}
	delete(settings, finalPipeline)
	return dsl.Object{"settings": settings, "mappings": json.RawMessage(x.mappings.Raw)}, settings
}

// createIndex makes a copy. On the way back it leaves out the settings that only the newer cluster knows.
func (m *Mirror) createIndex(ctx context.Context, name string) error {
	definition, settings := m.originals[name].definition()
	for {
		err := send(ctx, m.to, http.MethodPut, definition, name)
		if !cluster.HasStatus(err, http.StatusBadRequest) || m.record.Turn == 0 || !dropNamed(settings, err) {
			return err
		}
	}
}

// dropNamed takes out the settings that a refusal names and that no answer depends on, and reports whether there were any.
func dropNamed(settings dsl.Object, refusal error) bool {
	before := len(settings)
	maps.DeleteFunc(settings, func(key string, _ any) bool {
		return cluster.Mentions(refusal, "["+key+"]") && !indexname.MatchesAny(answerSettings, key)
	})
	return len(settings) < before
}

// updateSettings brings over what differs. last is the original as it was when that was last done.
func (m *Mirror) updateSettings(ctx context.Context, name string, last *index) error {
	original, copied := m.originals[name], m.copies[name]
	changes := dsl.Object{}
	for key := range copied.settings {
		if original.settings[key] == "" && (last.settings[key] != "" || strings.HasSuffix(key, "default_pipeline")) {
			changes[key] = nil
		}
	}
	for key, setting := range original.settings {
		if copied.settings[key] != setting && m.refusedSettings[[2]string{copied.uuid, key}] != setting {
			changes[key] = json.RawMessage(setting)
		}
	}
	// No write can skip a final pipeline, so the copy goes without.
	delete(changes, finalPipeline)
	if copied.settings[finalPipeline] != "" && !m.isSealed {
		changes[finalPipeline] = nil
	}
	if len(changes) == 0 {
		return nil
	}
	if err := send(ctx, m.to, http.MethodPut, changes, name, "_settings"); !cluster.HasStatus(err, http.StatusBadRequest) {
		return err
	}
	return m.updateSettingsSingly(ctx, name, changes)
}

// updateSettingsSingly is for changes among which some are static, or unknown to the copy's cluster.
func (m *Mirror) updateSettingsSingly(ctx context.Context, name string, changes dsl.Object) error {
	whileClosed := dsl.Object{}
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		// A copy that was there before the move has its documents analysed in its own way.
		if indexname.MatchesAny(textSettings, key) && !m.isFirst && !m.isSealed {
			whileClosed[key] = changes[key]
			continue
		}
		err := send(ctx, m.to, http.MethodPut, dsl.Object{key: changes[key]}, name, "_settings")
		if cluster.HasStatus(err, http.StatusBadRequest) && !indexname.MatchesAny(answerSettings, key) {
			m.refusedSettings[[2]string{m.copies[name].uuid, key}] = m.originals[name].settings[key]
		} else if err != nil {
			return err
		}
	}
	if len(whileClosed) == 0 {
		return nil
	}
	return m.reopen(ctx, []string{name}, whileClosed)
}

// lackingSettings tells of those that a copy has otherwise than its original.
func (m *Mirror) lackingSettings() []string {
	lacking := map[string]bool{}
	for name, original := range m.originals {
		for key, setting := range original.settings {
			if copied := m.copies[name]; copied != nil && copied.settings[key] != setting && key != finalPipeline {
				lacking[key] = true
			}
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("some copies on %s have not taken the settings %v", m.record.Copying(), slices.Sorted(maps.Keys(lacking)))}
}
