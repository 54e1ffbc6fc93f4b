package read

import "sync/atomic"

const (
	largestPage  = 6 << 20
	smallestPage = 128 << 10
	// heldPerSource counts the page in use and the next, each as a reply and as rows.
	heldPerSource = 4
)

// pageMemory is shared by the page sources of all queries. Their pages shrink as
// they grow in number, so that none has to wait for another.
type pageMemory struct {
	bytes   int64
	sources atomic.Int64
}

// pageBytes is the size that the next reply of a scan should be near.
func (m *pageMemory) pageBytes() int {
	if m.bytes == 0 {
		return largestPage
	}
	share := m.bytes / heldPerSource / max(m.sources.Load(), 1)
	return int(min(max(share, smallestPage), largestPage))
}
