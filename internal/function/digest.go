package function

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"hash/crc32"

	"pplproxy/internal/diag"
	"pplproxy/internal/value"
)

func init() { register("Cryptographic", digestFunctions) }

var sha2Variants = map[int64]func() hash.Hash{224: sha256.New224, 256: sha256.New, 384: sha512.New384, 512: sha512.New}

var digestFunctions = []Function{
	textToText("md5", "The MD5 digest, in hexadecimal.", func(s string) string { return hexDigest(md5.New(), s) }),
	textToText("sha1", "The SHA-1 digest, in hexadecimal.", func(s string) string { return hexDigest(sha1.New(), s) }),
	{
		Name: "sha2", Doc: "The SHA-2 digest of 224, 256, 384 or 512 bits, in hexadecimal.",
		Sig: takes(aText, anInteger).returns(value.String),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			variant, ok := sha2Variants[args[1].Long()]
			if !ok {
				return value.Null, diag.New(diag.Evaluation, "sha2 has 224, 256, 384 or 512 bits, not %s", args[1])
			}
			return value.OfString(hexDigest(variant(), args[0].Text())), nil
		},
	},
	{
		Name: "crc32", Doc: "The IEEE checksum of the UTF-8 bytes.", Sig: takes(aText).returns(value.Long),
		Eval: func(_ *Env, args []value.Value) (value.Value, error) {
			return value.OfLong(int64(crc32.ChecksumIEEE([]byte(args[0].Text())))), nil
		},
	},
}

func hexDigest(h hash.Hash, s string) string {
	h.Write([]byte(s))
	return hex.EncodeToString(h.Sum(nil))
}
