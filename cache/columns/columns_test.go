package columns

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"pplproxy/internal/value"
	"pplproxy/plan"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func printed(t *testing.T, blocks plan.Blocks, width int) (rows []string) {
	t.Helper()
	err := plan.Drain(t.Context(), plan.RowsOfBlocks(blocks, width), func(row value.Row) error {
		rows = append(rows, value.OfArray(row).Fingerprint())
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

var awkward = []value.Value{
	value.Null, value.OfString(""), value.OfString("\x00\xff"), value.OfLong(1), value.OfInt(1), value.OfDouble(0),
	value.OfDouble(math.Copysign(0, -1)), value.OfDouble(math.NaN()), value.OfIP(netip.MustParseAddr("::1")), value.OfArray(nil),
	value.OfArray([]value.Value{value.Null}), value.OfFanOut([]value.Value{value.Null}), value.OfGeoPoint(1, 2),
	value.OfStruct([]value.Member{{Name: "a", Value: value.OfBool(true)}}), value.OfTimestamp(time.Unix(-1, 1)),
}

// randomRow has a column for each form, with and without a dictionary.
func randomRow(random *rand.Rand) value.Row {
	text := func(kinds int) value.Value {
		if n := random.IntN(kinds); n > 0 {
			return value.OfString(strings.Repeat("é", n%90) + fmt.Sprint(n)[1:])
		}
		return value.Null
	}
	return value.Row{
		value.OfLong(random.Int64N(1000)), value.OfLong(random.Int64()), text(5), text(700), text(1 << 30), awkward[random.IntN(len(awkward))],
		value.OfTimestamp(time.Unix(random.Int64N(1<<38)-1<<35, random.Int64N(3)*499_999_999)),
	}
}

func TestScansGiveBackWhatWasWritten(t *testing.T) {
	type document struct {
		number int64
		rank   int
		row    string
	}
	names := strings.Split("abcdefg", "")
	for seed, format := range []Format{{}, {IsCompact: true}, {IsCompact: true, OnDisk: true}} {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		lease := must(New(Options{Memory: 1 << 30, Dir: t.TempDir(), Disk: 1 << 30})).Lease()
		scan := Scan{Columns: []int{6, 5, 4, 3, 2, 1, 0}, Test: func(v value.Value) bool { return v.Long() < 300 }}
		var want []document
		for i, rows := range []int{0, 1, 2, 700, 700, blockRows, blockRows + 1} {
			part := Part{Rank: i, Names: names, Tested: []string{"", "a"}[random.IntN(2)]}
			writer, number := must(lease.NewWriter(names, len(names), format)), random.Int64N(3000)
			for range rows {
				number += 1 + random.Int64N(2)
				row := randomRow(random)
				if part.Tested == "" || scan.Test(row[0]) {
					reversed := slices.Clone(row)
					slices.Reverse(reversed)
					want = append(want, document{number, i, value.OfArray(reversed).Fingerprint()})
				}
				if err := writer.Add(number, row); err != nil {
					t.Fatal(err)
				}
			}
			part.Runs = []*Run{must(writer.Finish())}
			scan.Parts = append(scan.Parts, part)
		}
		isWanted := func(got []string) bool {
			return slices.EqualFunc(got, want, func(row string, d document) bool { return row == d.row })
		}
		if !isWanted(printed(t, scan.InAnyOrder(), len(names))) {
			t.Errorf("%+v: the rows differ", format)
		}
		slices.SortFunc(want, func(a, b document) int { return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.rank, b.rank)) })
		if ordered, _ := scan.InOrder(); !isWanted(printed(t, ordered, len(names))) {
			t.Errorf("%+v: the rows in order differ", format)
		}
		lease.Close()
	}
}

// write keeps about 10 kB that do not compress in a column that is read, and as much in one that came along.
func write(lease *Lease, key string, format Format) error {
	writer, err := lease.NewWriter([]string{"read", "along"}, 1, format)
	if err != nil {
		return err
	}
	noise := make([]byte, 20_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	err = writer.Add(0, value.Row{value.OfString("secret" + string(noise[:10_000])), value.OfString(string(noise[10_000:]))})
	run, failure := writer.Finish()
	if err = cmp.Or(err, failure); err == nil {
		lease.Keep(key, []*Run{run})
	}
	return err
}

func (s *Store) writeAlone(t *testing.T, format Format, keys ...string) {
	t.Helper()
	for _, key := range keys {
		lease := s.Lease()
		if err := write(lease, key, format); err != nil {
			t.Fatal(err)
		}
		lease.Close()
		if memory, disk := s.Used(); memory > s.Memory || disk > s.Disk {
			t.Fatalf("%d bytes in memory and %d on disk", memory, disk)
		}
	}
}

func (s *Store) has(key, name string) bool {
	lease := s.Lease()
	defer lease.Close()
	return len(lease.Find(key, []string{name})) > 0
}

func TestUnreadColumnsGoFirstAndThenOldSegments(t *testing.T) {
	s := must(New(Options{Memory: 50_000}))
	s.writeAlone(t, Format{}, "a", "b", "c")
	if s.has("a", "along") || !s.has("b", "read") || !s.has("a", "read") {
		t.Error("a segment went before a column that nobody had read")
	}
	s.writeAlone(t, Format{}, "d")
	if s.has("c", "read") || !s.has("a", "read") || !s.has("d", "along") {
		t.Error("the segment that went was not the one used longest ago")
	}
}

func TestWhatAQueryReadsStaysAndCounts(t *testing.T) {
	s := must(New(Options{Memory: 30_000}))
	s.writeAlone(t, Format{}, "a")
	reader, writer := s.Lease(), s.Lease()
	reader.Find("a", []string{"read"})
	if err := write(writer, "b", Format{}); !errors.Is(err, ErrNoRoom) {
		t.Errorf("got %v", err)
	}
	writer.Close()
	reader.Close()
	s.writeAlone(t, Format{}, "b", "b", "b")
	s.drop("a")
	s.drop("b")
	if memory, _ := s.Used(); memory != 0 {
		t.Errorf("an empty store takes %d bytes", memory)
	}
}

func TestTheDiskHoldsNothingReadable(t *testing.T) {
	dir := t.TempDir()
	s := must(New(Options{Memory: 10_000, Dir: dir, Disk: 50_000}))
	s.writeAlone(t, Format{OnDisk: true}, "a")
	run := s.byUse.Front().Value.(*segment).runs[0]
	written := must(io.ReadAll(io.NewSectionReader(run.file.secret.File, 0, 1<<20)))
	if len(written) < 20_000 || bytes.Contains(written, []byte("secret")) {
		t.Errorf("the file has %d bytes, and some are in clear", len(written))
	}
	if left := must(os.ReadDir(dir)); len(left) > 0 && runtime.GOOS != "windows" {
		t.Errorf("the folder shows %v", left)
	}
	must(run.file.secret.File.WriteAt([]byte{^written[100]}, 100))
	if _, err := run.columns["read"].chunks[0].expand(run.file); err == nil {
		t.Error("a changed file was read")
	}
	s.writeAlone(t, Format{OnDisk: true}, "b", "c")
	if _, err := run.file.secret.File.Stat(); s.has("a", "read") || err == nil {
		t.Error("the oldest file is still open")
	}
	if _, err := New(Options{Dir: dir + "/missing"}); err == nil {
		t.Error("a missing folder was taken")
	}
}
