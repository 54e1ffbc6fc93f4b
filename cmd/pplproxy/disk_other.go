//go:build !unix

package main

// freeDisk is a cautious guess.
func freeDisk(string) int64 { return 20 << 30 }
