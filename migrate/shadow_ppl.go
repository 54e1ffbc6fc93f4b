package migrate

import (
	"context"
	"errors"
	"net/http"

	"pplproxy/cluster"
	"pplproxy/engine"
	"pplproxy/internal/diag"
	"pplproxy/internal/value"
	"pplproxy/migrate/capture"
)

// ShadowQueries is an engine.Middleware. It repeats a sample of queries on the second cluster.
func (r *Router) ShadowQueries(ctx context.Context, q *engine.Query, next engine.Answerer) (*engine.Result, error) {
	result, err := next(ctx, q)
	pinned := r.readingOf(ctx)
	route := pinned.shadowed.Load()
	if err != nil || !isSampled(route) {
		return result, err
	}
	if len(result.Rows) > 0 && result.Rows[0].Size()*int64(len(result.Rows)) > 4*largestShadowed {
		r.shadows.count(route, dropped)
		return result, nil
	}
	request, prepare := q.Request, q.Engine().Prepare
	r.shadows.offer(shadowRead{
		Read: readOf(request), route: route, caller: cluster.CallerOf(ctx),
		primary: func() capture.Reply { return replyOf(result, nil) },
		repeat: func(ctx context.Context) capture.Reply {
			ctx = context.WithValue(ctx, readingKey{}, &reading{routes: pinned.routes, onShadow: true})
			again, err := prepare(ctx, request)
			if err != nil {
				return replyOf(nil, err)
			}
			return replyOf(again.Collect(ctx))
		},
	})
	return result, nil
}

func readOf(request engine.Request) capture.Read {
	if !request.SQL {
		return capture.Read{PPL: request.Text, FetchSize: request.FetchSize}
	}
	read := capture.Read{SQL: request.Text, Filter: request.Filter}
	var parameters []value.Value
	for _, v := range request.Parameters {
		name := engine.Column{Type: v.Kind()}.SQLType()
		parameters = append(parameters, value.OfStruct([]value.Member{{Name: "type", Value: value.OfString(name)}, {Name: "value", Value: v}}))
	}
	if len(parameters) > 0 {
		read.Parameters = value.OfArray(parameters).String()
	}
	return read
}

// replyOf writes as much of a reply as a comparison reads.
func replyOf(result *engine.Result, err error) capture.Reply {
	if err != nil {
		status := http.StatusInternalServerError
		if refusal, ok := errors.AsType[*cluster.Error](err); ok {
			status = refusal.Status
		} else if fault, ok := errors.AsType[*diag.Error](err); ok && fault.Code != diag.Overloaded {
			status = http.StatusBadRequest
		}
		return capture.Reply{Status: status, Body: `{"error":` + value.Quote(err.Error()) + `}`}
	}
	var columns, rows, warnings []value.Value
	for _, c := range result.Columns {
		columns = append(columns, value.OfStruct([]value.Member{
			{Name: "name", Value: value.OfString(c.Name)}, {Name: "alias", Value: value.OfString(c.Alias)},
			{Name: "type", Value: value.OfString(c.Type.String())},
		}))
	}
	for _, row := range result.Rows {
		rows = append(rows, value.OfArray(row))
	}
	for _, warning := range result.Warnings {
		warnings = append(warnings, value.OfStruct([]value.Member{{Name: "message", Value: value.OfString(warning.Message)}}))
	}
	return capture.Reply{Status: http.StatusOK, Body: string(value.AppendJSON(nil, value.OfStruct([]value.Member{
		{Name: "schema", Value: value.OfArray(columns)},
		{Name: "datarows", Value: value.OfArray(rows)},
		{Name: "warnings", Value: value.OfArray(warnings)},
	})))}
}
