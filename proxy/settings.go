package proxy

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/match"

	"pplproxy/cluster"
	"pplproxy/internal/diag"
	"pplproxy/internal/jsondoc"
	"pplproxy/internal/rest"
	"pplproxy/internal/settings"
)

func (s *Server) routeSettings() {
	if s.Settings == nil {
		return
	}
	s.route("/_plugins/_query/settings", s.putSettings, http.MethodPut)
	s.route("/_opendistro/_sql/settings", s.putSettings, http.MethodPut)
	s.route("/_cluster/settings", s.putSettings, http.MethodPut)
	s.route("/_cluster/settings", s.getSettings, http.MethodGet)
}

// settingsUpdate is a request's keys, split into those that the proxy keeps and the rest.
type settingsUpdate struct {
	own    settings.Change
	others map[string]object // by scope
}

func readSettingsUpdate(body []byte) (settingsUpdate, error) {
	update := settingsUpdate{
		own:    settings.Change{Persistent: map[string]*string{}, Transient: map[string]*string{}},
		others: map[string]object{},
	}
	if !jsondoc.Valid(string(body)) { // the upstream says what is wrong
		return update, nil
	}
	var err error
	for scope, own := range map[string]map[string]*string{"persistent": update.own.Persistent, "transient": update.own.Transient} {
		eachLeaf(gjson.GetBytes(body, scope), "", func(name string, v gjson.Result) {
			key, known := settings.Key(name)
			switch {
			case known && v.Type == gjson.Null:
				own[key] = nil
			case known:
				own[key] = new(v.String())
				if fault := settings.Check(key, v.String()); fault != nil {
					err = fault
				}
			default:
				if update.others[scope] == nil {
					update.others[scope] = object{}
				}
				update.others[scope][name] = json.RawMessage(v.Raw)
				for key := range settings.DefaultTexts() {
					if v.Type == gjson.Null && match.Match(key, name) {
						own[key] = nil
					}
				}
			}
		})
	}
	return update, err
}

// eachLeaf visits the values of nested objects under their dotted names.
func eachLeaf(v gjson.Result, path string, each func(string, gjson.Result)) {
	if v.IsObject() {
		v.ForEach(func(name, inner gjson.Result) bool {
			eachLeaf(inner, strings.TrimPrefix(path+"."+name.Str, "."), each)
			return true
		})
	} else if path != "" {
		each(path, v)
	}
}

func (s *Server) putSettings(w http.ResponseWriter, r *http.Request) {
	if err := s.updateSettings(w, r); err != nil {
		WriteError(w, err)
	}
}

// updateSettings tells the upstream first, whose plugin may use the same keys for SQL.
func (s *Server) updateSettings(w http.ResponseWriter, r *http.Request) error {
	body, err := s.readBody(r)
	if err != nil {
		return err
	}
	update, err := readSettingsUpdate(body)
	if err != nil {
		return err
	}
	hasOwn := len(update.own.Persistent)+len(update.own.Transient) > 0
	answer := s.ask(r, body)
	unknownThere := hasOwn && answer.Status == http.StatusBadRequest && cluster.ClassifyReply(answer.Body.String()).Has(cluster.UnknownSetting)
	switch {
	case lacksPlugin(answer):
		if err := update.checkWithoutPlugin(body); err != nil {
			return err
		}
		answer = acknowledged()
	case unknownThere && len(update.others) == 0:
		answer = acknowledged()
	case unknownThere:
		answer = s.ask(r, encodeJSON(update.others))
	}
	result := object{}
	if !hasOwn || !answer.Decode(&result) {
		relay(w, r, answer)
		return nil
	}
	if err := s.Settings.Update(r.Context(), update.own); err != nil {
		return err
	}
	set := settings.Stored{}.With(update.own)
	addSettings(r, result, map[string]map[string]string{"persistent": set.Persistent, "transient": set.Transient})
	amend(w, r, answer, result)
	return nil
}

func acknowledged() *rest.Reply {
	return rest.JSONReply(http.StatusOK, `{"acknowledged":true,"persistent":{},"transient":{}}`)
}

// checkWithoutPlugin refuses a mistyped key. The other keys of SQL, and those of
// other plugins, are dropped, as the plugin drops those that are not its own.
func (u settingsUpdate) checkWithoutPlugin(body []byte) error {
	if !jsondoc.Valid(string(body)) || !gjson.GetBytes(body, "persistent").IsObject() && !gjson.GetBytes(body, "transient").IsObject() {
		return diag.New(diag.Syntax, `the body must be JSON like {"persistent": {"plugins.query.size_limit": 1000}}`)
	}
	for _, scope := range u.others {
		for _, name := range slices.Sorted(maps.Keys(scope)) {
			isPPL := strings.HasPrefix(name, "plugins.ppl.") || strings.HasPrefix(name, "plugins.query.") || strings.HasPrefix(name, "plugins.calcite.")
			if isPPL && !strings.Contains(name, "*") {
				return settings.Unknown(name)
			}
		}
	}
	return nil
}

// getSettings shows the plugin settings among the cluster's, where Dashboards reads them.
func (s *Server) getSettings(w http.ResponseWriter, r *http.Request) {
	stored := s.Settings.Stored()
	scopes := map[string]map[string]string{"persistent": stored.Persistent, "transient": stored.Transient}
	if flagOf(r, "include_defaults") {
		scopes["defaults"] = settings.DefaultTexts()
		maps.DeleteFunc(scopes["defaults"], func(key, _ string) bool { return stored.Persistent[key]+stored.Transient[key] != "" })
	} else if len(stored.Persistent)+len(stored.Transient) == 0 {
		s.Passthrough.ServeHTTP(w, r)
		return
	}
	result := object{}
	if answer := s.ask(r, nil); answer.Decode(&result) {
		addSettings(r, result, scopes)
		amend(w, r, answer, result)
	} else {
		relay(w, r, answer)
	}
}

func addSettings(r *http.Request, result object, scopes map[string]map[string]string) {
	flat := flagOf(r, "flat_settings")
	for scope, texts := range scopes {
		for key, text := range texts {
			path := []string{scope, key}
			if !flat {
				path = append(path[:1], strings.Split(key, ".")...)
			}
			rest.Child(result, path[:len(path)-1]...)[path[len(path)-1]] = text
		}
	}
}
