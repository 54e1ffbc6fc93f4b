package mergetable

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// What an action's external version may be declared as, beside a time.
const (
	sameAsColumn = "column"
	offset       = "offset"
)

var epochUnits = map[string]time.Duration{
	"epoch_second": time.Second, "epoch_millis": time.Millisecond, "epoch_micros": time.Microsecond, "epoch_nanos": time.Nanosecond,
}

// units lists what the table's external versions may be declared as.
func (t *table) units() []string {
	if t.version.Type.IsTemporal() {
		return append(slices.Sorted(maps.Keys(epochUnits)), offset)
	}
	return []string{sameAsColumn, offset}
}

func (t *table) checkUnit() error {
	switch {
	case t.ExternalVersion == "":
	case t.version == nil:
		return fmt.Errorf("%s needs %s", externalProperty, versionProperty)
	case !slices.Contains(t.units(), t.ExternalVersion):
		return fmt.Errorf("%s is [%s], but must be one of %s", externalProperty, t.ExternalVersion, strings.Join(t.units(), ", "))
	}
	return nil
}

// givenVersion is externalVersion for the version of an action.
func (t *table) givenVersion(given int64) (int64, error) {
	n, limit, unit := given, int64(versionOffset), t.unit()
	if step, isTime := epochUnits[unit]; isTime {
		own := time.Nanosecond
		if t.version.Mappings[0].Type != "date_nanos" {
			own, limit = time.Microsecond, time.Date(10000, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
		}
		if step < own {
			n /= int64(own / step)
		} else {
			n = min(n, limit/int64(step/own)+1) * int64(step/own)
		}
	}
	if n >= limit {
		return 0, fmt.Errorf("the version %d, read as %s, is outside the range of the column [%s]; %s says how it is read",
			given, unit, t.VersionColumn, externalProperty)
	}
	return n + versionOffset, nil
}

// unit returns what an action's external version is read as.
func (t *table) unit() string {
	switch {
	case t.ExternalVersion != "":
		return t.ExternalVersion
	case t.version.Type.IsTemporal():
		return "epoch_millis"
	}
	return sameAsColumn
}

// isDoubtful reports whether a delete is ranked by an external version that the table does not declare.
func (it *item) isDoubtful() bool {
	return it.deletes && it.isRankedByGiven && it.table.ExternalVersion == ""
}

func (it *item) doubt() error {
	return fmt.Errorf("[%s] was not deleted: its [%s] is newer than the delete's version %s, which may be on another scale. "+
		"Set %s to %s if the version is a position in a log, as a Kafka sink's is, or to %s if such a delete is late and should be dropped",
		it.id, it.table.VersionColumn, it.given, externalProperty, offset, it.table.unit())
}
