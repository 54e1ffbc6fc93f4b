package translate

import (
	"slices"

	"pplproxy/plan"
)

// scanned remembers which scan reads each column, so that a long plan is looked through only once.
type scanned struct {
	seen   map[plan.Node]bool
	fields map[plan.Expr]scannedField
}

type scannedField struct {
	scan  *plan.Scan
	field plan.ScanField
}

// scannedAs returns the scan under the current node that reads e, if there is one.
func (b *binder) scannedAs(e plan.Expr) (scannedField, bool) {
	if b.scanned == nil {
		b.scanned = &scanned{seen: map[plan.Node]bool{}, fields: map[plan.Expr]scannedField{}}
	}
	b.scanned.add(b.node)
	found, ok := b.scanned.fields[e]
	return found, ok
}

func (s *scanned) add(n plan.Node) {
	if s.seen[n] {
		return
	}
	s.seen[n] = true
	if scan, ok := n.(*plan.Scan); ok {
		// A scan grows at its end.
		for _, f := range slices.Backward(scan.Fields) {
			if _, known := s.fields[f.Column]; known {
				break
			}
			s.fields[f.Column] = scannedField{scan, f}
		}
	}
	for _, input := range plan.Inputs(n) {
		s.add(input)
	}
}
