package proxy

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"pplproxy/engine"
	"pplproxy/internal/rest"
	"pplproxy/plan"
)

type explainBody struct {
	// Root is the plugin's shape for SQL, and Calcite that for PPL, which tools read.
	Root    *explainedStep `json:"root,omitempty"`
	Calcite struct {
		Logical  any    `json:"logical"`
		Physical any    `json:"physical,omitempty"`
		Extended string `json:"extended,omitempty"`
	} `json:"calcite"`
	Pplproxy *engine.Explanation `json:"pplproxy,omitempty"`
}

func (x *exchange) writeExplanation(ctx context.Context, q *engine.Query) error {
	e, err := q.Explanation(ctx)
	if err != nil {
		return err
	}
	mode := x.mode
	if slices.Contains(explainModes, x.format) {
		mode = x.format
	}
	if q.Explain != "" && q.Explain != "standard" {
		mode = q.Explain
	}
	body := explainBody{Pplproxy: e}
	body.Calcite.Logical, body.Calcite.Physical = plan.Format(e.Logical), plan.Format(e.Physical)+describeReads(e.Reads, mode == "cost")
	if x.SQL {
		body.Root = new(stepsOf(e.Physical))
	}
	if x.format == "json_tree" {
		body.Calcite.Logical, body.Calcite.Physical = relsOf(e.Logical), relsOf(e.Physical)
	} else if mode == "simple" {
		body.Calcite.Logical = outline(e.Logical, 0)
	}
	switch mode {
	case "simple":
		body.Calcite.Physical, body.Pplproxy = nil, nil
	case "extended":
		body.Calcite.Extended = describeSplit(e)
	}
	if x.format != "yaml" {
		writeJSONBody(x.w, x.r, encodeJSON(body))
		return nil
	}
	text, err := asYAML(rest.Filtered(x.r, encodeJSON(body)))
	if err == nil {
		writeBody(x.w, x.r, http.StatusOK, textLabel(x.r, "application/yaml"), text)
	}
	return err
}

type explainedStep struct {
	Name        string          `json:"name"`
	Description object          `json:"description"`
	Children    []explainedStep `json:"children"`
}

func stepsOf(n plan.Node) explainedStep {
	step := explainedStep{Name: plan.NameOf(n), Description: object{"step": plan.Describe(n)}, Children: []explainedStep{}}
	for _, input := range plan.Inputs(n) {
		step.Children = append(step.Children, stepsOf(input))
	}
	return step
}

// outline prints a plan's steps without their arguments.
func outline(n plan.Node, depth int) string {
	text := strings.Repeat("  ", depth) + plan.NameOf(n) + "\n"
	for _, input := range plan.Inputs(n) {
		text += outline(input, depth+1)
	}
	return text
}

// describeReads puts the DSL in the physical plan, where the plugin's users look for it.
func describeReads(reads []plan.Reading, withReasons bool) string {
	var text strings.Builder
	for _, read := range reads {
		fmt.Fprintf(&text, "Read(source=%s, strategy=%s, requests=%s)", read.Source, read.Strategy, encodeJSON(read.Requests))
		if withReasons && read.Why != "" {
			text.WriteString(": " + read.Why)
		}
		text.WriteByte('\n')
	}
	return text.String()
}

// describeSplit stands where the plugin shows its generated code.
func describeSplit(e *engine.Explanation) string {
	var text strings.Builder
	for _, rule := range e.Pushed {
		fmt.Fprintf(&text, "pushed: %s\n", rule)
	}
	for _, declined := range e.NotPushed {
		fmt.Fprintf(&text, "not pushed: %s: %s\n", declined.Step, declined.Why)
	}
	for _, step := range e.Coordinator {
		fmt.Fprintf(&text, "coordinator: %s\n", step)
	}
	return text.String()
}

type rel struct {
	ID          string   `json:"id"`
	RelOp       string   `json:"relOp"`
	Description string   `json:"description"`
	Inputs      []string `json:"inputs"`
}

// relsOf lists a plan's steps, inputs first, as Calcite's JSON does.
func relsOf(root plan.Node) map[string][]rel {
	var rels []rel
	var add func(plan.Node) string
	add = func(n plan.Node) string {
		r := rel{RelOp: plan.NameOf(n), Description: plan.Describe(n), Inputs: []string{}}
		for _, input := range plan.Inputs(n) {
			r.Inputs = append(r.Inputs, add(input))
		}
		r.ID = strconv.Itoa(len(rels))
		rels = append(rels, r)
		return r.ID
	}
	add(root)
	return map[string][]rel{"rels": rels}
}

// asYAML restyles JSON, which is YAML already, as blocks.
func asYAML(body []byte) ([]byte, error) {
	var document yaml.Node
	if err := yaml.Unmarshal(body, &document); err != nil {
		return nil, fmt.Errorf("explain as YAML: %w", err)
	}
	var unstyle func(*yaml.Node)
	unstyle = func(n *yaml.Node) {
		n.Style = 0
		for _, child := range n.Content {
			unstyle(child)
		}
	}
	unstyle(&document)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(&document)
	return []byte(out.String()), err
}
