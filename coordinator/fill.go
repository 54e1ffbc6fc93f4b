package coordinator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pplproxy/internal/diag"
	"pplproxy/internal/function"
	"pplproxy/internal/value"
	"pplproxy/plan"
)

func init() { register(openFillSpans) }

const mostFilledRows = 1_000_000

func openFillSpans(ctx context.Context, x *Execution, n *plan.FillSpans) (plan.Rows, error) {
	memory := x.Pool.Reserve()
	rows, err := filled(ctx, x, n, memory)
	if err != nil {
		memory.Release()
		return nil, err
	}
	return plan.OnClose(plan.RowsOf(rows), memory.Release), nil
}

func filled(ctx context.Context, x *Execution, n *plan.FillSpans, memory *Reservation) (rows []value.Row, err error) {
	present, series, times := map[string]bool{}, map[string]value.Row{}, []value.Value{n.From, n.To}
	err = x.each(ctx, n.Input, func(row value.Row) error {
		row = row.Clone()
		present[string(appendRowKey(nil, row[:n.Keys]))], series[string(appendRowKey(nil, row[1:n.Keys]))] = true, row[1:n.Keys]
		rows, times = append(rows, row), append(times, row[0])
		return memory.Need(2 * row.Size())
	})
	if n.Keys == 1 {
		series[""] = nil
	}
	if times = slices.DeleteFunc(times, value.Value.IsNull); err != nil || len(times) == 0 || len(series) == 0 {
		return rows, err
	}
	kind, zone := n.Cells[0].Type(), x.Env.Zone
	if kind == value.Date { // whose days are the same in any zone
		zone = value.UTC
	}
	spans, err := function.SpansOf(n.Width, zone)
	if err != nil {
		return nil, err
	}
	first, last := slices.MinFunc(times, value.Compare).Time(), slices.MaxFunc(times, value.Compare).Time()
	for start := spans.Start(first); err == nil && !start.After(last); start = spans.Next(start) {
		key := value.CoerceEach(value.OfTimestamp(start), kind)
		for _, name := range series {
			if row := slices.Concat(value.Row{key}, name, n.Blanks); !present[string(appendRowKey(nil, row[:n.Keys]))] {
				rows, err = append(rows, row), cmp.Or(err, memory.Need(row.Size()), context.Cause(ctx))
			}
		}
		if kind == value.Date && spans.Next(start).Sub(start) < 24*time.Hour { // the rest of the day has the same key
			start = key.Time().Add(24*time.Hour - time.Nanosecond)
		}
		if len(rows) > mostFilledRows {
			err = diag.New(diag.LimitExceeded, "cont=true would give more than %d rows", mostFilledRows).Hint("choose a wider span, or a shorter range")
		}
	}
	return rows, err
}
