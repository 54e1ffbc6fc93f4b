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
	"pplproxy/migrate/move/shape"
)

// textSettings decide what an index makes of text. A cluster changes them only in a closed index.
var textSettings = []string{"index.analysis.*", "index.similarity.*"}

// answerSettings decide what an index makes of a write or a search, so no copy may go without them.
var answerSettings = append([]string{
	"index.*pipeline", "index.query.*", "index.mapping.coerce", "index.mapping.ignore_malformed", "index.knn", "index.gc_deletes",
}, textSettings...)

// createIndex makes a copy. On the way back it leaves out the settings that only the newer cluster knows.
func (m *Mirror) createIndex(ctx context.Context, name string) error {
	wanted := m.definitionFor(name)
	for {
		err := send(ctx, m.to, http.MethodPut, wanted.body(), m.nameOfCopy(name))
		if !cluster.HasStatus(err, http.StatusBadRequest) || m.record.Turn == 0 || !dropNamed(wanted.settings, err) {
			return err
		}
	}
}

// dropNamed takes out the settings that a refusal names and that no answer depends on, and reports whether there were any.
func dropNamed(settings shape.Settings, refusal error) bool {
	before := len(settings)
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return cluster.Mentions(refusal, "["+key+"]") && !indexname.MatchesAny(answerSettings, key)
	})
	return len(settings) < before
}

// updateSettings brings over what differs. last has what was wanted when that was last done.
func (m *Mirror) updateSettings(ctx context.Context, name string, last *index) error {
	wanted, copied := m.settingsFor(name), m.copies[name]
	changes := dsl.Object{}
	for key := range copied.settings {
		if wanted[key] == "" && (last.settings[key] != "" || strings.HasSuffix(key, "default_pipeline")) {
			changes[key] = nil
		}
	}
	for key, setting := range wanted {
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
	if err := send(ctx, m.to, http.MethodPut, changes, copied.name, "_settings"); !cluster.HasStatus(err, http.StatusBadRequest) {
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
		err := send(ctx, m.to, http.MethodPut, dsl.Object{key: changes[key]}, m.copies[name].name, "_settings")
		if cluster.HasStatus(err, http.StatusBadRequest) && !indexname.MatchesAny(answerSettings, key) {
			m.refusedSettings[[2]string{m.copies[name].uuid, key}] = m.settingsFor(name)[key]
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
	for name := range m.originals {
		for key, setting := range m.settingsFor(name) {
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
