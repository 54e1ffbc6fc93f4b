package columns

import (
	"encoding/binary"
	"time"
	"unsafe"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

// A chunk's bytes are a form, the number of values and of codes, the codes, and the values in that form.
// With codes, the values are a dictionary. Only this process reads them, so this is not a stored format.
const (
	// anyValues are each as value.AppendBinary writes it.
	anyValues byte = iota
	// texts are strings and nulls: all lengths, and then all bytes.
	texts
	// times are timestamps, each as its distance from the one before.
	times
)

// encoder keeps its room from one chunk to the next.
type encoder struct {
	out, key []byte
	codes    []uint16
	distinct []value.Value
	seen     map[string]uint16
}

func formOf(values []value.Value) byte {
	areTexts, areTimes := true, true
	for _, v := range values {
		areTexts = areTexts && (v.Kind() == value.String || v.IsNull())
		areTimes = areTimes && v.Kind() == value.Timestamp
	}
	switch {
	case areTexts:
		return texts
	case areTimes:
		return times
	}
	return anyValues
}

// encode returns bytes that are valid until the next call.
func (e *encoder) encode(values []value.Value) []byte {
	form := formOf(values)
	if form != times && e.findDistinct(values, form) {
		values = e.distinct
	} else {
		e.codes = e.codes[:0]
	}
	out := append(e.out[:0], form)
	out = binary.AppendUvarint(out, uint64(len(values)))
	out = binary.AppendUvarint(out, uint64(len(e.codes)))
	for _, code := range e.codes {
		out = append(out, byte(code))
	}
	if len(values) > 1<<8 {
		for _, code := range e.codes {
			out = append(out, byte(code>>8))
		}
	}
	switch form {
	case texts:
		out = appendTexts(out, values)
	case times:
		out = appendTimes(out, values)
	default:
		for _, v := range values {
			out = value.AppendBinary(out, v)
		}
	}
	e.out = out
	return out
}

// findDistinct fills distinct and codes, unless more than half of the values differ.
func (e *encoder) findDistinct(values []value.Value, form byte) bool {
	const trialRows = 512
	if e.seen == nil {
		e.seen = map[string]uint16{}
	}
	clear(e.seen)
	e.distinct = e.distinct[:0]
	e.codes = e.codes[:0]
	nullCode := -1
	for row, v := range values {
		code := len(e.distinct)
		switch {
		case v.IsNull() && nullCode < 0:
			nullCode = code
		case v.IsNull():
			code = nullCode
		default:
			code = e.codeOf(v, form)
		}
		if code == len(e.distinct) {
			e.distinct = append(e.distinct, v)
		}
		e.codes = append(e.codes, uint16(code))
		if 2*len(e.distinct) > len(values) || (row == trialRows && 16*len(e.distinct) > 15*row) {
			return false
		}
	}
	return true
}

// codeOf gives a new value the next code. Values that only compare as equal, such as 0.0 and -0.0, stay apart.
func (e *encoder) codeOf(v value.Value, form byte) int {
	if form == texts {
		if code, known := e.seen[v.Text()]; known {
			return int(code)
		}
		e.seen[v.Text()] = uint16(len(e.distinct))
		return len(e.distinct)
	}
	e.key = value.AppendBinary(e.key[:0], v)
	if code, known := e.seen[string(e.key)]; known {
		return int(code)
	}
	e.seen[string(e.key)] = uint16(len(e.distinct))
	return len(e.distinct)
}

func appendTexts(out []byte, values []value.Value) []byte {
	total := 0
	for _, v := range values {
		if v.IsNull() {
			out = append(out, 0)
		} else {
			out = binary.AppendUvarint(out, uint64(len(v.Text()))+1)
			total += len(v.Text())
		}
	}
	for _, v := range values {
		if !v.IsNull() {
			out = append(out, v.Text()...)
		}
	}
	return binary.LittleEndian.AppendUint64(out, uint64(total))
}

const nanosPerMilli = int64(time.Millisecond)

// appendTimes marks with the lowest bit a time that has more than milliseconds.
func appendTimes(out []byte, values []value.Value) []byte {
	var before int64
	for _, v := range values {
		t := v.Time()
		millis, rest := t.UnixMilli(), int64(t.Nanosecond())%nanosPerMilli
		out = binary.AppendVarint(out, (millis-before)<<1|min(rest, 1))
		if rest > 0 {
			out = binary.AppendUvarint(out, uint64(rest))
		}
		before = millis
	}
	return out
}

// cursor reads bytes that this package wrote.
type cursor []byte

func (c *cursor) unsigned() int {
	if first := (*c)[0]; first < 0x80 {
		*c = (*c)[1:]
		return int(first)
	}
	n, size := binary.Uvarint(*c)
	*c = (*c)[size:]
	return int(n)
}

func (c *cursor) signed() int64 {
	n, size := binary.Varint(*c)
	*c = (*c)[size:]
	return n
}

func (c *cursor) take(n int) []byte {
	taken := (*c)[:n]
	*c = (*c)[n:]
	return taken
}

// decode fills an empty vector. Its strings point into raw.
func decode(raw []byte, into *plan.Vector) (err error) {
	form, c := raw[0], cursor(raw[1:])
	count := c.unsigned()
	rows := c.unsigned()
	into.Values = resized(into.Values, count)
	into.Codes = resized(into.Codes, rows)
	for row, low := range c.take(rows) {
		into.Codes[row] = uint16(low)
	}
	if count > 1<<8 {
		for row, high := range c.take(rows) {
			into.Codes[row] |= uint16(high) << 8
		}
	}
	switch form {
	case texts:
		readTexts(c, into.Values)
	case times:
		readTimes(c, into.Values)
	default:
		for i := 0; i < count && err == nil; i++ {
			into.Values[i], c, err = value.ReadBinary(c)
		}
	}
	return err
}

func resized[T any](items []T, length int) []T {
	if cap(items) < length {
		return make([]T, length)
	}
	return items[:length]
}

func readTexts(c cursor, into []value.Value) {
	end := len(c) - 8
	bytes := c[end-int(binary.LittleEndian.Uint64(c[end:])) : end]
	all := unsafe.String(unsafe.SliceData(bytes), len(bytes))
	for i := range into {
		if length := c.unsigned() - 1; length < 0 {
			into[i] = value.Null
		} else {
			into[i] = value.OfString(all[:length])
			all = all[length:]
		}
	}
}

func readTimes(c cursor, into []value.Value) {
	var millis int64
	for i := range into {
		step := c.signed()
		millis += step >> 1
		t := time.UnixMilli(millis)
		if step&1 != 0 {
			t = t.Add(time.Duration(c.unsigned()))
		}
		into[i] = value.OfTimestamp(t)
	}
}

// appendNumbers writes ascending sequence numbers.
func appendNumbers(out []byte, numbers []int64) []byte {
	var before int64
	for _, n := range numbers {
		out = binary.AppendVarint(out, n-before)
		before = n
	}
	return out
}

func readNumbers(c cursor, count int) []int64 {
	numbers := make([]int64, count)
	var n int64
	for i := range numbers {
		n += c.signed()
		numbers[i] = n
	}
	return numbers
}
