// Package words looks at eight bytes of a text at once.
package words

import "math/bits"

// Size is the bytes in a word.
const Size = 8

const ones, highs = 0x0101010101010101, 0x8080808080808080

// At returns the word that starts at i, which must have Size bytes of the text from it on.
func At(text string, i int) uint64 {
	s := text[i : i+Size]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// Of returns a word in which every byte is b.
func Of(b byte) uint64 { return ones * uint64(b) }

// Below marks the bytes of a word that are less than limit, which is at most 128. It may also mark bytes after the first such.
func Below(word uint64, limit byte) uint64 { return (word - Of(limit)) &^ word & highs }

// Equal is Below for the bytes that equal b.
func Equal(word uint64, b byte) uint64 { return Below(word^Of(b), 1) }

// First returns the place of the first marked byte.
func First(marks uint64) int { return bits.TrailingZeros64(marks) / 8 }
