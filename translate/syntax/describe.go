package syntax

import "strings"

func init() {
	registerGenerator("describe", parseDescribe)
	registerGenerator("show", parseShow)
}

// Describe is `describe index, ...`.
type Describe struct {
	Span
	Indices []string
	// Catalog is the cluster's name, which the text does not give. Set it before binding.
	Catalog string
}

func parseDescribe(p *parser) Command {
	names := strings.Join(commaSeparated(p, p.indexName), ",")
	return &Describe{Span: p.commandSpan(), Indices: strings.Split(names, ",")}
}

// ShowDatasources is `show datasources`.
type ShowDatasources struct{ Span }

func parseShow(p *parser) Command {
	p.expectOneOf("datasources")
	return &ShowDatasources{Span: p.commandSpan()}
}
