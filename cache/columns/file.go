package columns

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"sync/atomic"

	"pplproxy/internal/tempfile"
)

// file holds chunks on disk, encrypted with a key that only this process has ever had. It has no
// name where the system allows that, so that not even a crash leaves it behind.
type file struct {
	handle *os.File
	cipher cipher.AEAD
	end    atomic.Int64

	// The store's lock guards these.
	holders int
	counted int64
}

// sealOverhead is what encryption adds to a chunk.
const sealOverhead = 16

func newFile(dir string) (*file, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	sealer, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	handle, err := tempfile.Create(dir, "pplproxy-columns-")
	if err != nil {
		return nil, fmt.Errorf("keep columns on disk: %w", err)
	}
	return &file{handle: handle, cipher: sealer, holders: 1}, nil
}

// nonce is unique, since no place is written twice.
func (f *file) nonce(offset int64) []byte {
	nonce := make([]byte, f.cipher.NonceSize())
	binary.LittleEndian.PutUint64(nonce, uint64(offset))
	return nonce
}

func (f *file) write(data []byte) (offset int64, err error) {
	size := int64(len(data) + sealOverhead)
	offset = f.end.Add(size) - size
	if _, err = f.handle.WriteAt(f.cipher.Seal(nil, f.nonce(offset), data, nil), offset); err != nil {
		return 0, fmt.Errorf("keep columns on disk: %w", err)
	}
	return offset, nil
}

func (f *file) read(offset int64, length int) ([]byte, error) {
	data := make([]byte, length+sealOverhead)
	_, err := f.handle.ReadAt(data, offset)
	if err == nil {
		data, err = f.cipher.Open(data[:0], f.nonce(offset), data, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("read kept columns from disk: %w", err)
	}
	return data, nil
}

func (f *file) close() {
	_ = f.handle.Close() // nothing in it is needed any more
}
