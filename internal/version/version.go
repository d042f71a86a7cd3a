// Package version refuses servers that are too old.
package version

import (
	"fmt"
	"slices"

	"github.com/memgate/memgate/driver"
)

// Require returns an error unless have is a version number of at least need.
func Require(product, have, need string) error {
	if slices.Compare(parse(have), parse(need)) < 0 {
		return fmt.Errorf("%w: the server is version %.32q, and memgate needs %s %s or later", driver.ErrInvalid, have, product, need)
	}
	return nil
}

func parse(version string) []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]) // what is not read stays zero, which is too old
	return n
}
