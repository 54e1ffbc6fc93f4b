package proxy

import (
	"net/http"

	"pplproxy/internal/rest"
)

func (s *Server) routeSniffing() {
	if s.Advertise != "" {
		s.route("/_nodes/{metrics:[^/]*http[^/]*}", s.nodes, http.MethodGet)
		s.route("/_nodes/{nodes}/{metrics:[^/]*http[^/]*}", s.nodes, http.MethodGet)
	}
}

// nodes gives the proxy's address as every node's, so that a sniffing client stays.
func (s *Server) nodes(w http.ResponseWriter, r *http.Request) {
	answer, info, changed := s.ask(r, nil), object{}, false
	if answer.Decode(&info) {
		for _, node := range rest.Child(info, "nodes") {
			node, _ := node.(object)
			if listener, ok := node["http"].(object); ok && listener["publish_address"] != nil {
				listener["publish_address"], changed = s.Advertise, true
			}
		}
	}
	if changed {
		amend(w, r, answer, info)
	} else {
		relay(w, r, answer)
	}
}
