package console

import (
	"strconv"
	"sync"
)

// notices are what the latest actions have done. A link has only a number, so it can put no words on a page.
type notices struct {
	mu    sync.Mutex
	added int
	texts [32]string
}

func (n *notices) add(text string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.added++
	n.texts[n.added%len(n.texts)] = text
	return strconv.Itoa(n.added)
}

func (n *notices) get(number string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if i, _ := strconv.Atoi(number); i > max(n.added-len(n.texts), 0) && i <= n.added {
		return n.texts[i%len(n.texts)]
	}
	return ""
}
