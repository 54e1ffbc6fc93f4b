package syntax

import "pplproxy/internal/diag"

// What needs another plugin is recognised and not parsed: the query goes to the
// upstream as it was written.
func init() {
	for _, keyword := range []string{"ml", "kmeans", "ad"} {
		register(keyword, func(p *parser) Command {
			p.fail(diag.At(p.commandSpan(), diag.NeedsPlugin, "%s needs the ML Commons plugin", keyword))
			return &Name{}
		})
	}
	registerGenerator("rest", func(p *parser) Command {
		p.fail(diag.At(p.commandSpan(), diag.NeedsPlugin, "rest reads the cluster's management APIs"))
		return &Name{}
	})
	registerCallForm(func(p *parser) []Expr {
		p.fail(diag.At(p.nextSpan(), diag.NeedsPlugin, "geoip needs the geospatial plugin"))
		return nil
	}, "geoip")
}
