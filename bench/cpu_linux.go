package bench

import (
	"syscall"
	"time"
	"unsafe"
)

// cpuTime reads a process's CPU clock, which unlike /proc is finer than 10 ms.
func cpuTime(pid int) (time.Duration, error) {
	const scheduled = 2
	var now syscall.Timespec
	if _, _, errno := syscall.Syscall(syscall.SYS_CLOCK_GETTIME, uintptr(^pid<<3|scheduled), uintptr(unsafe.Pointer(&now)), 0); errno != 0 {
		return 0, errno
	}
	return time.Duration(now.Nano()), nil
}
