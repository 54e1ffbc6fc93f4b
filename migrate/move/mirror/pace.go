package mirror

import "time"

// pace measures how many documents a proxy has lately copied in a second.
type pace struct{ counts []count }

type count struct {
	at        time.Time
	documents int64
}

// note takes how many it has copied in all, and returns the rate.
func (p *pace) note(documents int64) float64 {
	const window = 10 * time.Second
	for len(p.counts) > 1 && time.Since(p.counts[1].at) > window {
		p.counts = p.counts[1:]
	}
	p.counts = append(p.counts, count{time.Now(), documents})
	first := p.counts[0]
	if first.documents == documents {
		return 0
	}
	return float64(documents-first.documents) / max(time.Since(first.at), time.Millisecond).Seconds()
}
