package columns

import (
	"fmt"

	"pplproxy/internal/tempfile"
)

// file holds chunks on disk.
type file struct {
	secret *tempfile.Secret

	// The store's lock guards these.
	holders int
	counted int64
}

func newFile(dir string) (*file, error) {
	secret, err := tempfile.CreateSecret(dir, "pplproxy-columns-")
	if err != nil {
		return nil, fmt.Errorf("keep columns on disk: %w", err)
	}
	return &file{secret: secret, holders: 1}, nil
}

func (f *file) write(data []byte) (int64, error) {
	offset, err := f.secret.Append(data)
	if err != nil {
		return 0, fmt.Errorf("keep columns on disk: %w", err)
	}
	return offset, nil
}

func (f *file) read(offset int64, length int) ([]byte, error) {
	data, err := f.secret.Block(offset, length)
	if err != nil {
		return nil, fmt.Errorf("read kept columns from disk: %w", err)
	}
	return data, nil
}

func (f *file) close() { f.secret.Close() }
