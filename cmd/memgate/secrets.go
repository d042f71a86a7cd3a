package main

import (
	"encoding/hex"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/memgate/memgate/internal/plain"
)

const environmentHelp = `Secrets come from these variables, or from the file that the variable with _FILE added names:
  MEMGATE_API_KEY       the database's key
  MEMGATE_EMBEDDER_KEY  the embedder's key
  MEMGATE_SEAL_KEYS     seal keys in hex, newest first, separated by commas or lines
PostgreSQL's password comes from PGPASSWORD or ~/.pgpass.
The ledger names you as MEMGATE_OPERATOR does, or else by your login and this machine.`

// secret returns a variable or its file, and whether either was set.
func (s *settings) secret(variable string) (text string, set bool, _ error) {
	text, set = os.LookupEnv(variable)
	if path, named := os.LookupEnv(variable + "_FILE"); named {
		if set {
			return "", true, wrong("both %s and %[1]s_FILE are set", variable)
		}
		f, err := openPath(path)
		if err != nil {
			return "", true, wrong("%s_FILE does not name a file that can be read", variable) // it may be the secret itself
		}
		defer f.Close()
		data, err := io.ReadAll(io.LimitReader(plain.Text(f), 1<<20))
		if err != nil {
			return "", true, err
		}
		text = string(data)
		set = true
	}
	text = strings.TrimSpace(text)
	if text != "" {
		s.secrets = append(s.secrets, text)
	}
	return text, set, nil
}

func (s *settings) sealKeys() (keys [][]byte, _ error) {
	text, set, err := s.secret("MEMGATE_SEAL_KEYS")
	if err != nil || !set {
		return nil, err
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		key, err := hex.DecodeString(word)
		if err != nil {
			return nil, wrong("seal key %d is not hex: make one with openssl rand -hex 32", len(keys)+1)
		}
		keys = append(keys, key)
	}
	if len(keys) == 0 {
		return nil, wrong("MEMGATE_SEAL_KEYS is set but holds no key")
	}
	return keys, nil
}

// redact hides the secrets in an error, since servers repeat a key that they refuse.
func (s *settings) redact(text string) string {
	for _, secret := range s.secrets {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}
