package main

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"pplproxy/cache"
)

// newCache returns the cache, with its metrics registered.
func newCache(a *app) (*cache.Cache, error) {
	c := a.config.Cache
	kept, err := cache.New(cache.Options{Size: int64(c.Size), Dir: c.Dir, DirSize: int64(c.DirSize)})
	if err != nil {
		return nil, err
	}
	add := promauto.With(a.server.Metrics)
	bytesIn := func(place string) prometheus.GaugeOpts {
		return prometheus.GaugeOpts{
			Name: "pplproxy_kept_columns_bytes", Help: "Bytes that kept columns take.", ConstLabels: prometheus.Labels{"place": place},
		}
	}
	add.NewGaugeFunc(bytesIn("memory"), func() float64 { return float64(kept.Usage().Memory) })
	add.NewGaugeFunc(bytesIn("disk"), func() float64 { return float64(kept.Usage().Disk) })
	add.NewCounterFunc(
		prometheus.CounterOpts{Name: "pplproxy_kept_columns_read_documents_total", Help: "Documents that were read into columns."},
		func() float64 { return float64(kept.Usage().DocumentsRead) })
	return kept, nil
}
