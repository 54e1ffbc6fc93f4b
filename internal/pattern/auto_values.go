package pattern

import "strings"

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	units = wordSet(`B KB MB GB TB kB KiB MiB GiB TiB ns us ms s sec secs min mins Hz kHz MHz GHz Kbps Mbps Gbps %
		AM PM UTC GMT EST EDT CST CDT MST MDT PST PDT CET CEST BST IST JST`)
	calendarWords = wordSet(`Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec Mon Tue Wed Thu Fri Sat Sun
		January February March April June July August September October November December
		Monday Tuesday Wednesday Thursday Friday Saturday Sunday`)
	// termsWithDigits name a thing rather than number it.
	termsWithDigits = wordSet(`ipv4 ipv6 utf8 utf-8 md5 sha1 sha256 x509 oauth2 log4j slf4j k8s ec2 base64 i18n`)
	// namedThings are usually followed by a name.
	namedThings = wordSet(`user username account group host node domain database table index topic queue tenant namespace pod`)
	// nameEndings end host and file names of two parts.
	nameEndings = wordSet(`com net org edu gov io local internal cn de uk jp fr ru br
		exe dll so jar log txt xml json yaml yml conf cfg csv html php js py sh gz zip pdf png jpg tmp`)
)

// valueEnd returns the end of the value that begins with the piece from start to
// end, or start if the piece is a fixed word.
func valueEnd(line string, start, end int, afterValue bool) int {
	word := line[start:end]
	switch {
	case word == Variable:
		return end
	case word == "<" && isDigit(at(line, end)) && !strings.Contains(line[end:min(end+64, len(line))], ">"):
		return end // less than
	case punctuation[word[0]]:
		return start
	case strings.HasPrefix(line[end:], "://"), len(word) == 1 && strings.HasPrefix(line[end:], `:\`), word[0] == '/' && len(word) > 1:
		return locationEnd(line, end)
	case len(word) <= 4 && isAllHex(word) && inHexGroups(line, start, end, afterValue):
		return end
	case afterValue && len(word) <= 5 && units[strings.TrimSuffix(word, ".")] && at(line, end) != '=':
		return end
	case isUpper(word[0]) && calendarWords[word] && (afterValue || startsDate(line[end:])):
		return end
	case looksLikeValue(word), fits(line, end-1, "-[d"):
		return end
	}
	return start
}

// locationEnd returns the end of a URL or path, with its query string.
func locationEnd(line string, i int) int {
	end := skip(line, i, func(c byte) bool { return inPiece(c) || c == ':' || c == '=' || c == ',' || c == ';' })
	for end > i && punctuation[line[end-1]] {
		end--
	}
	return end
}

func isAllHex(word string) bool { return skip(word, 0, isHex) == len(word) }

// inHexGroups recognises the digitless parts of MAC and IPv6 addresses.
func inHexGroups(line string, start, end int, afterValue bool) bool {
	if (end-start)%2 != 0 {
		return false
	}
	next := skip(line, end+1, isHex)
	return (afterValue && at(line, start-1) == ':') || (at(line, end) == ':' && next-end > 2 && at(line, next) == ':')
}

// gluedName returns the length of a long name that a number follows without a
// space, as in pendingUploads17, or 0. Random ids seldom look like that.
func gluedName(word string) int {
	const shortest = 12
	name := skip(word, 0, isLetter)
	if name < shortest || !isDigit(at(word, name)) || skip(word, name, func(c byte) bool { return !isLetter(c) }) < len(word) {
		return 0
	}
	return name
}

func startsDate(rest string) bool {
	rest = strings.TrimLeft(rest, ", ")
	return isDigit(at(rest, 0)) || calendarWords[rest[:skip(rest, 0, isLetter)]]
}

func looksLikeValue(word string) bool {
	var dots, slashes, capitals int
	for i := range len(word) {
		switch c := word[i]; {
		case isDigit(c):
			return len(word) > len("sha256") || !isLetter(word[0]) || !termsWithDigits[strings.ToLower(word)]
		case c == '.' && isAlnum(at(word, i+1)) && isAlnum(at(word, i-1)):
			dots++
		case c == '/' || c == '\\':
			slashes++
		case c == '@' && i > 0 && strings.Contains(word[i:min(i+256, len(word))], "."):
			return true
		case isUpper(c):
			capitals++
		}
	}
	switch {
	case slashes > 1 || (slashes > 0 && dots > 0):
		return true
	case dots > 0:
		// Class names and constants, which have capitals, tell events apart.
		word = strings.TrimRight(word, ".")
		return (dots > 1 && capitals == 0) || nameEndings[word[strings.LastIndexByte(word, '.')+1:]]
	}
	return len(word) >= 8 && isAllHex(word)
}

// AutoWords returns the lists of words that the auto method's masks know, by name.
func AutoWords() map[string]map[string]bool {
	return map[string]map[string]bool{"units": units, "calendar": calendarWords, "terms": termsWithDigits, "endings": nameEndings}
}
