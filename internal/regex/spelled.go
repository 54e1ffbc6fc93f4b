package regex

// Spelled returns the pattern in Java's syntax with every character as a hex
// escape, and with classes, flags and anchors written out. So it means the same in
// every version of Java, and holds nothing of the user's text. Groups keep their numbers.
func (p *Pattern) Spelled() string {
	t, _ := translate(p.source) // Compile has accepted it
	return "(?:" + t.general.String() + ")"
}
