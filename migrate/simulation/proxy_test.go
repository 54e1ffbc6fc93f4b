package simulation

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pplproxy/cluster"
	"pplproxy/migrate"
	"pplproxy/migrate/move"
)

// proxy is the product's router and manager of moves, on modelled links.
type proxy struct {
	*migrate.Router
	world *world
	name  string
	links []*link
	life  context.Context
	kill  context.CancelFunc
	// resumed is set while it is paused, and closed at the end of that.
	resumed atomic.Pointer[chan struct{}]
}

// client is a proxy's way to a cluster. It has goroutines that never end, so it is made outside the fake clock, and used again.
type client struct {
	http.RoundTripper
	cluster *cluster.Cluster
}

// newClients returns enough for one schedule.
func newClients(t *testing.T) (clients []*client) {
	for range 2 + mostTraps {
		for _, name := range []string{"", "new"} {
			c := &client{}
			var err error
			if c.cluster, err = cluster.New(cluster.Options{Name: name, Transport: c}); err != nil {
				t.Fatal(err)
			}
			clients = append(clients, c)
		}
	}
	return clients
}

// startProxy needs the world's mutex.
func (w *world) startProxy() *proxy {
	w.started++
	p := &proxy{world: w, name: fmt.Sprint("proxy", w.started)}
	p.life, p.kill = context.WithCancel(w.life)
	options := migrate.Options{
		Clusters: cluster.Set{}, Passthrough: map[string]http.Handler{}, ShadowWorkers: 1,
		WriteError: func(to http.ResponseWriter, err error) {
			to.WriteHeader(http.StatusServiceUnavailable)
			_, _ = fmt.Fprint(to, failure(http.StatusServiceUnavailable, "proxy_error", err.Error()).reply().body)
		},
	}
	clusters := map[string]*cluster.Cluster{}
	for i, m := range w.models {
		l := &link{proxy: p, to: m}
		client := w.clients[i]
		client.RoundTripper = l
		p.links = append(p.links, l)
		clusters[m.name] = client.cluster
		options.Clusters[client.cluster.Name()] = client.cluster
		options.Passthrough[m.name] = l
	}
	w.clients = w.clients[2:]
	options.Moves = move.NewManager(clusters, move.Options{Lag: func(string, float64, bool) {}})
	p.Router = migrate.NewRouter(p.life, options)
	w.running.Go(func() { options.Moves.Run(p.life) })
	if w.plan.readsAliases {
		w.running.Go(func() {
			p.ReadAliases(p.life, time.Now())
			p.WatchAliases(p.life)
		})
	}
	return p
}

// replace kills a proxy, and starts another a little later.
func (w *world) replace(p *proxy) {
	p.kill()
	w.running.Go(func() {
		w.sleep(w.between(0, 3*time.Second))
		w.mutex.Lock()
		defer w.mutex.Unlock()
		for i, each := range w.proxies {
			if each == p {
				w.proxies[i] = w.startProxy()
			}
		}
	})
}

// pause returns when the proxy goes on. Until then it sends and hears nothing, while its timers run out.
func (p *proxy) pause() {
	resumed := make(chan struct{})
	if !p.resumed.CompareAndSwap(nil, &resumed) {
		return
	}
	p.world.outlastSomething()
	p.resumed.Store(nil)
	close(resumed)
}

func (p *proxy) isPaused() bool { return p.resumed.Load() != nil }

func (p *proxy) awaitResume() {
	if resumed := p.resumed.Load(); resumed != nil {
		<-*resumed
	}
}

// send is a client's request. A proxy that died meanwhile has given no answer.
func (p *proxy) send(method, path, body string) reply {
	p.awaitResume()
	r, err := http.NewRequestWithContext(p.life, method, path, strings.NewReader(body))
	if err != nil {
		panic(err)
	}
	r.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()
	if len(p.links) == 1 {
		p.WhileMoving().ServeHTTP(answer, r)
	} else {
		p.ServeHTTP(answer, r)
	}
	if p.life.Err() != nil {
		return failure(http.StatusBadGateway, "no_answer", "the proxy has died").reply()
	}
	return reply{answer.Code, answer.Body.String()}
}
