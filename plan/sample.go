package plan

import (
	"encoding/binary"

	"pplproxy/internal/value"
)

// A sample of a MaskedLineCounts is one string, since samples are most of what patterns
// holds: a line's place, the line, and the length of the place. Samples therefore
// compare in row order.

// AppendPlace appends cells, which are whole numbers or index names, so that places compare as their bytes do.
func AppendPlace(place []byte, cells ...value.Value) []byte {
	for _, cell := range cells {
		if cell.Kind() == value.String {
			place = append(append(place, cell.Text()...), 0)
		} else {
			place = binary.BigEndian.AppendUint64(place, uint64(cell.Long())^(1<<63))
		}
	}
	return place
}

// NewSample returns a sample that shares no memory with its parts. It may append to place.
func NewSample(place []byte, line value.Value) value.Value {
	return value.OfString(string(binary.BigEndian.AppendUint16(value.AppendBinary(place, line), uint16(len(place)))))
}

// SampledLine returns the line of a sample.
func SampledLine(sample value.Value) (value.Value, error) {
	encoded := []byte(sample.Text())
	line, _, err := value.ReadBinary(encoded[binary.BigEndian.Uint16(encoded[len(encoded)-2:]):])
	return line, err
}
