package tempfile

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"os"
	"sync/atomic"
)

// SealBytes is what encryption adds to each block of a Secret.
const SealBytes = 16

// Secret holds blocks in a temporary file, encrypted with a key that only this process has ever had.
// It is safe for concurrent use.
type Secret struct {
	File   *os.File
	cipher cipher.AEAD
	end    atomic.Int64
}

// CreateSecret is Create for a Secret.
func CreateSecret(dir, prefix string) (*Secret, error) {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	s := &Secret{}
	if s.cipher, err = cipher.NewGCM(block); err != nil {
		return nil, err
	}
	if s.File, err = Create(dir, prefix); err != nil {
		return nil, err
	}
	return s, nil
}

// nonce is unique, since no place is written twice.
func (s *Secret) nonce(offset int64) []byte {
	nonce := make([]byte, s.cipher.NonceSize())
	binary.LittleEndian.PutUint64(nonce, uint64(offset))
	return nonce
}

// Append returns where the block lies.
func (s *Secret) Append(block []byte) (offset int64, err error) {
	size := int64(len(block) + SealBytes)
	offset = s.end.Add(size) - size
	_, err = s.File.WriteAt(s.cipher.Seal(nil, s.nonce(offset), block, nil), offset)
	return offset, err
}

// Block returns one that was appended with that length. It fails if the file has been changed there.
func (s *Secret) Block(offset int64, length int) ([]byte, error) {
	sealed := make([]byte, length+SealBytes)
	if _, err := s.File.ReadAt(sealed, offset); err != nil {
		return nil, err
	}
	return s.cipher.Open(sealed[:0], s.nonce(offset), sealed, nil)
}

// Close makes the file go away.
func (s *Secret) Close() {
	_ = s.File.Close() // nothing in it is needed any more
}
