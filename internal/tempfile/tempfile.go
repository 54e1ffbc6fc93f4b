// Package tempfile makes files that go away when they are closed, or when the process ends in any way.
package tempfile

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
)

// Create returns an empty file in dir, or in the system's temporary folder if that is empty.
func Create(dir, prefix string) (*os.File, error) {
	return create(filepath.Join(cmp.Or(dir, os.TempDir()), prefix+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL)
}
