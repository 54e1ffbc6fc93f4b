package tempfile

import "os"

// deleteOnClose is FILE_FLAG_DELETE_ON_CLOSE. Windows refuses to remove a file that is open.
const deleteOnClose = 0x04000000

func create(path string, flags int) (*os.File, error) {
	return os.OpenFile(path, flags|deleteOnClose, 0o600)
}
