package jobs

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"os"

	"pplproxy/internal/tempfile"
)

// sealBytes is what encryption adds to a block.
const sealBytes = 28

// secretFile holds blocks under a key that only this process has, so that nothing on the disk can be read.
type secretFile struct {
	file   *os.File
	cipher cipher.AEAD
	size   int64
}

func newSecretFile(dir string) (*secretFile, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	blocks, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	f := &secretFile{}
	if f.cipher, err = cipher.NewGCMWithRandomNonce(blocks); err != nil {
		return nil, err
	}
	if f.file, err = tempfile.Create(dir, "pplproxy-job-"); err != nil {
		return nil, err
	}
	return f, nil
}

// append returns where the block lies.
func (f *secretFile) append(block []byte) (at, size int64, err error) {
	sealed := f.cipher.Seal(nil, nil, block, nil)
	at = f.size
	f.size += int64(len(sealed))
	_, err = f.file.WriteAt(sealed, at)
	return at, int64(len(sealed)), err
}

func (f *secretFile) read(at, size int64) ([]byte, error) {
	sealed := make([]byte, size)
	if _, err := f.file.ReadAt(sealed, at); err != nil {
		return nil, err
	}
	return f.cipher.Open(nil, nil, sealed, nil)
}

func (f *secretFile) close() {
	_ = f.file.Close() // nothing in it is needed
}
