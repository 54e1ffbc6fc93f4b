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
var pageMemory struct{ bytes, sources atomic.Int64 }

// SetPageMemory bounds what the pages in flight of all scans hold together.
func SetPageMemory(bytes int64) { pageMemory.bytes.Store(bytes) }

// pageBytes is the size that the next reply of a scan should be near.
func pageBytes() int {
	bytes := pageMemory.bytes.Load()
	if bytes == 0 {
		return largestPage
	}
	share := bytes / heldPerSource / max(pageMemory.sources.Load(), 1)
	return int(min(max(share, smallestPage), largestPage))
}
