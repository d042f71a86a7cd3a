package main

import (
	"encoding/xml"
	"io"
	"strings"
	"testing"
)

func TestDraw(t *testing.T) {
	var out strings.Builder
	err := draw(&out, `
BenchmarkSearch/graph-postgres/label/10000/1%    memgate      n 100  p50  900.00 ms
BenchmarkSearch/graph-postgres/label/100000/1%   memgate      n 100  p50   20.00 ms
BenchmarkSearch/graph-postgres/label/100000/50%  memgate      n  20  p50   10.00 ms`)
	var svg struct {
		Lines []struct {
			Points string `xml:"points,attr"`
		} `xml:"polyline"`
	}
	if err != nil || xml.Unmarshal([]byte(out.String()), &svg) != nil || len(svg.Lines) != 3 || svg.Lines[2].Points != "65,90.0 110,160.0" {
		t.Errorf("got %v and\n%s", err, out.String())
	}
	if draw(io.Discard, "PASS") == nil {
		t.Error("it drew a chart of nothing")
	}
}
