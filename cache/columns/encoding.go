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

// encoder collects one column of a block. It finds the distinct values as they come, while
// their document is still in the processor's cache.
type encoder struct {
	values []value.Value
	// isVaried is set once too many values differ for a dictionary.
	isVaried bool
	codes    []uint16
	distinct []value.Value
	// texts has the codes of strings, and others those of other values, by their binary forms.
	texts, others map[string]uint16
	key           []byte
}

func newEncoder() *encoder { return &encoder{texts: map[string]uint16{}, others: map[string]uint16{}} }

func (e *encoder) add(v value.Value) {
	const trialRows = 512
	e.values = append(e.values, v)
	if e.isVaried = e.isVaried || v.Kind() == value.Timestamp; e.isVaried {
		return
	}
	e.codes = append(e.codes, e.codeOf(v))
	e.isVaried = len(e.values) == trialRows && 16*len(e.distinct) > 15*trialRows
}

// codeOf gives a new value the next code. Values that only compare as equal, such as 0.0 and -0.0, stay apart.
func (e *encoder) codeOf(v value.Value) uint16 {
	next := uint16(len(e.distinct))
	if v.Kind() == value.String {
		if code, known := e.texts[v.Text()]; known {
			return code
		}
		e.texts[v.Text()] = next
	} else {
		e.key = value.AppendBinary(e.key[:0], v)
		if code, known := e.others[string(e.key)]; known {
			return code
		}
		e.others[string(e.key)] = next
	}
	e.distinct = append(e.distinct, v)
	return next
}

func (e *encoder) reset() {
	clear(e.texts)
	clear(e.others)
	*e = encoder{values: e.values[:0], codes: e.codes[:0], distinct: e.distinct[:0], texts: e.texts, others: e.others}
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

// appendTo uses a dictionary unless more than half of the values differ.
func (e *encoder) appendTo(out []byte) []byte {
	values, codes := e.distinct, e.codes
	if e.isVaried || 2*len(e.distinct) > len(e.values) {
		values, codes = e.values, nil
	}
	form := formOf(values)
	out = append(out, form)
	out = binary.AppendUvarint(out, uint64(len(values)))
	out = binary.AppendUvarint(out, uint64(len(codes)))
	for _, code := range codes {
		out = append(out, byte(code))
	}
	if len(values) > 1<<8 {
		for _, code := range codes {
			out = append(out, byte(code>>8))
		}
	}
	switch form {
	case texts:
		return appendTexts(out, values)
	case times:
		return appendTimes(out, values)
	}
	for _, v := range values {
		out = value.AppendBinary(out, v)
	}
	return out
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
