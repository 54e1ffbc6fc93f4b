// Command chart draws the benchmark's rows against the official plugin as an SVG.
//
//	go run ./bench/chart < results.jsonl > docs/performance.svg
package main

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"log"
	"math"
	"os"
	"slices"
)

type row struct {
	Work, Side string
	Speedup    float64
	Met        bool
}

const (
	width, labelWidth, rowHeight, top = 800, 320, 18, 50
	perDecade                         = 130
)

func main() {
	var rows []row
	for decoder := json.NewDecoder(os.Stdin); ; {
		var r row
		if err := decoder.Decode(&r); err == io.EOF {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		if r.Side == "plugin" {
			rows = append(rows, r)
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return int(1000 * (b.Speedup - a.Speedup)) })
	height := top + rowHeight*len(rows) + 10
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", width, height)
	fmt.Println(`<rect width="100%" height="100%" fill="white"/>`)
	fmt.Println(`<text x="10" y="20" font-size="14">Times faster than the official plugin (log scale; orange: slower)</text>`)
	for decade := range 4 {
		fmt.Printf(`<path d="M%[1]d %[2]d V%[3]d" stroke="#ccc"/><text x="%[1]d" y="%[4]d" text-anchor="middle">%.0[5]f×</text>`+"\n",
			labelWidth+decade*perDecade, top-4, height-10, top-8, math.Pow10(decade))
	}
	for i, r := range rows {
		drawRow(top+i*rowHeight, r)
	}
	fmt.Println("</svg>")
}

func drawRow(y int, r row) {
	length, colour := math.Log10(r.Speedup)*perDecade, "#d9822b"
	if r.Met {
		colour = "#2b6cb0"
	}
	fmt.Printf(`<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-30, y+12, html.EscapeString(r.Work))
	fmt.Printf(`<rect x="%.0f" y="%d" width="%.0f" height="14" fill="%s"/>`, labelWidth+min(length, 0), y, math.Abs(length), colour)
	fmt.Printf(`<text x="%.0f" y="%d">%.3g×</text>`+"\n", labelWidth+max(length, 0)+5, y+12, r.Speedup)
}
