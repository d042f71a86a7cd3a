package release

import (
	"crypto/sha256"
	"fmt"
	"os"
	"testing"

	"github.com/memgate/memgate/internal/must"
)

// The copy in newbackend stands for the drivers that other people have written.
// If it stops compiling or passing the suite, so do theirs: mend memgate, not the copy.
func TestTheReleasedDriverIsUnchanged(t *testing.T) {
	const released = "672f937738a9f54e3b04279a3ad5fc94ac7e46d0878400db7a5313d8557cc03f"
	source, err := os.ReadFile("newbackend/driver.go")
	must.Succeed(t, err)
	if got := fmt.Sprintf("%x", sha256.Sum256(source)); got != released {
		t.Errorf("newbackend/driver.go has the SHA-256 %s, and the release's has %s", got, released)
	}
}
