package bench

import (
	"fmt"
	"time"

	"pplproxy/internal/sample"
)

// Outage loads a week of sample.Outage into daily indices with default settings, unless the node has it. It returns
// the start of a query that reads that week.
func (s *Suite) Outage(count int) string {
	prefix := fmt.Sprintf("bench-outage-%d-", count)
	for _, index := range outage(count).Indices(prefix, `{"number_of_shards": 1, "number_of_replicas": 0}`) {
		s.Ensure(index)
	}
	return fmt.Sprintf("source=%s* | where @timestamp >= '%s' and @timestamp < '%s'", prefix, outageFrom, outageTo)
}

var outageFrom, outageTo = Start.Format(time.DateTime), Start.AddDate(0, 0, sample.OutageDays).Format(time.DateTime)

func outage(count int) sample.Outage { return sample.Outage{Count: count, Start: Start, Seed: 1} }
