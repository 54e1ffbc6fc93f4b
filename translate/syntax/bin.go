package syntax

import (
	"cmp"
	"regexp"

	"pplproxy/internal/value"
)

func init() {
	register("bin", parseBin)
	register("bucket", parseBin)
}

// Bin is `bin field [options] [as name]`.
type Bin struct {
	Span
	Field *FieldRef
	Name  Name
	Binning
}

// Binning is the options that choose bins. Those not given are zero.
type Binning struct {
	Width, MinWidth *Width
	// LogBase makes the bins start at LogFactor times the powers of it.
	LogBase, LogFactor float64
	Bins               int
	Start, End         value.Value
	AlignTime          *Literal
}

func parseBin(p *parser) Command {
	b := &Bin{}
	options := p.binOptions(&b.Binning)
	p.options(options)
	b.Field = p.field()
	p.options(options)
	b.Name = p.alias()
	b.Span = p.commandSpan()
	return b
}

const maxBins = 50_000

func (p *parser) binOptions(b *Binning) optionSet {
	return optionSet{
		"span": func() { p.binWidth(b) }, "minspan": into(&b.MinWidth, p.width),
		"start": into(&b.Start, p.number), "end": into(&b.End, p.number),
		"bins": func() {
			start := p.pos
			if b.Bins = p.count(); b.Bins < 2 || b.Bins > maxBins {
				p.failAt(p.spanFrom(start), "The bins parameter must be between 2 and %d, got: %d", maxBins, b.Bins)
			}
		},
		"aligntime": func() {
			var ok bool
			if b.AlignTime, ok = p.acceptLiteral(); !ok {
				b.AlignTime = p.wordLiteral("earliest, latest or a time")
			}
		},
	}
}

var logWidthPattern = regexp.MustCompile(`^(?i)(\d+(?:\.\d+)?)?log(\d+(?:\.\d+)?)`)

func (p *parser) binWidth(b *Binning) {
	start, match := p.pos, logWidthPattern.FindStringSubmatch(p.rest())
	if match == nil {
		b.Width = p.width()
		return
	}
	p.advance(len(match[0]))
	factor, _ := value.ParseNumber(cmp.Or(match[1], "1"))
	base, _ := value.ParseNumber(match[2])
	if b.LogFactor, b.LogBase = factor.Double(), base.Double(); b.LogBase <= 1 || b.LogFactor <= 0 {
		p.failAt(p.spanFrom(start), "a logarithmic span needs a base above 1 and a coefficient above 0")
	}
}
