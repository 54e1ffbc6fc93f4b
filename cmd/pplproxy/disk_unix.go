//go:build unix

package main

import "syscall"

// freeDisk is the bytes that may still be written in a folder, or 0 if that is unknown.
func freeDisk(folder string) int64 {
	var disk syscall.Statfs_t
	if syscall.Statfs(folder, &disk) != nil {
		return 0
	}
	return int64(disk.Bavail) * int64(disk.Bsize) //nolint:unconvert // the types differ by system
}
