package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"pplproxy/cluster"
	"pplproxy/internal/dsl"
)

// update brings over the settings, the mapping and the aliases.
func (m *Mirror) update(ctx context.Context, name string) error {
	original, copied, last := m.originals[name], m.copies[name], m.synced[name]
	if last == nil || last.uuid != copied.uuid {
		last = &index{}
	}
	if copied.blocks.readOnly && original.blocks.readOnly {
		return nil // neither can change
	} else if copied.blocks.readOnly && !m.isSealed {
		if err := m.liftBlocks(ctx, name); err != nil {
			return err
		}
	}
	if err := m.updateSettings(ctx, name, last); err != nil {
		return err
	}
	if original.mappings.Raw != last.mappings.Raw {
		if err := m.updateMappings(ctx, name); err != nil {
			return err
		}
	}
	if err := m.updateAliases(ctx, name); err != nil {
		return err
	}
	m.synced[name] = &index{uuid: copied.uuid, settings: m.settingsFor(name), mappings: original.mappings}
	return nil
}

func (m *Mirror) updateMappings(ctx context.Context, name string) error {
	copied, mappings := m.copies[name], m.mappingsFor(name)
	if mappings == copied.mappings.Raw || mappings == "{}" {
		return nil
	}
	return send(ctx, m.to, http.MethodPut, []byte(mappings), copied.name, "_mapping")
}

func addAlias(index, alias string, options gjson.Result) dsl.Object {
	action := dsl.Object{"index": index, "alias": alias}
	for key, option := range options.ForEach {
		action[key.Str] = json.RawMessage(option.Raw)
	}
	return dsl.Object{"add": action}
}

// updateAliases changes those of all indices in one request, since an alias may have only one write index.
func (m *Mirror) updateAliases(ctx context.Context, of string) error {
	if m.originals[of].aliases.Raw == m.copies[of].aliases.Raw || m.record.InPlace() {
		return nil
	}
	var actions []dsl.Object
	for name, original := range m.originals {
		copied := m.copies[name]
		if copied == nil || original.aliases.Raw == copied.aliases.Raw {
			continue
		}
		wanted := original.aliases.Map()
		for alias := range copied.aliases.Map() {
			if !wanted[alias].Exists() {
				actions = append(actions, dsl.Object{"remove": dsl.Object{"index": copied.name, "alias": alias}})
			}
		}
		for alias, options := range wanted {
			actions = append(actions, addAlias(copied.name, alias, options))
		}
		m.copies[name] = new(*copied)
		m.copies[name].aliases = original.aliases
	}
	err := send(ctx, m.to, http.MethodPost, dsl.Object{"actions": actions}, "_aliases")
	if cluster.HasStatus(err, http.StatusNotFound) { // another proxy removed one first
		return fmt.Errorf("the aliases changed meanwhile: %s", err.Error())
	}
	return err
}
