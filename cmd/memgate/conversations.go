package main

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/memgate/memgate"
	"github.com/memgate/memgate/internal/admin"
	"github.com/memgate/memgate/internal/lineage/named"
)

// conversationFlags choose named conversations.
type conversationFlags struct {
	author string
	scope  map[string]string
}

func (f conversationFlags) list(ctx context.Context, s *memgate.Store) ([]named.Head, error) {
	heads, err := admin.Of(s).ListConversations(ctx)
	return slices.DeleteFunc(heads, func(h named.Head) bool {
		for key, v := range f.scope {
			if h.Scope[key] != v {
				return true
			}
		}
		return f.author != "" && h.Owner != f.author
	}), err
}

func (a *app) conversations() *cobra.Command {
	only := &conversationFlags{scope: map[string]string{}}
	cmd := &cobra.Command{Use: "conversations", Short: "List the conversations that the store keeps, or end one", Args: cobra.NoArgs}
	cmd.PersistentFlags().Var(name(&only.author), "author", "only those that belong to this author")
	cmd.PersistentFlags().Var(pairs(only.scope), "scope", "only those with this in their scope; repeat it for more keys")
	cmd.RunE = a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, _ []string) error {
		heads, err := only.list(ctx, s)
		if err != nil {
			return err
		}
		return a.printConversations(heads)
	})
	cmd.AddCommand(a.endConversation(only))
	return cmd
}

func (a *app) printConversations(heads []named.Head) error {
	t := newTable(a.out)
	for _, h := range heads {
		used := time.UnixMilli(h.Used).UTC()
		if a.json {
			err := printJSON(a.out, struct {
				Name   string            `json:"name"`
				Author string            `json:"author"`
				Scope  map[string]string `json:"scope,omitempty"`
				Used   time.Time         `json:"used"`
			}{h.Name, h.Owner, h.Scope, used})
			if err != nil {
				return err
			}
			continue
		}
		if t.rows == 0 {
			t.row("NAME", "AUTHOR", "SCOPE", "USED")
		}
		t.row(h.Name, h.Owner, joinPairs(h.Scope), clock(used))
	}
	if t.rows == 0 && !a.json {
		t.row("No conversations.")
	}
	return t.Flush()
}

func (a *app) endConversation(only *conversationFlags) *cobra.Command {
	var all bool
	cmd := &cobra.Command{Use: "end NAME", Short: "Make a conversation forget what it has seen, once its agent's context is cleared", Args: cobra.ExactArgs(1)}
	cmd.Flags().BoolVar(&all, "all", false, "end every one that matches, if several do")
	cmd.RunE = a.withStore(mayBeMissing, func(ctx context.Context, s *memgate.Store, args []string) error {
		heads, err := only.list(ctx, s)
		heads = slices.DeleteFunc(heads, func(h named.Head) bool { return h.Name != args[0] })
		switch {
		case err != nil:
			return err
		case len(heads) == 0:
			return wrong("there is no such conversation as %q: take its whole name from memgate conversations", args[0])
		case len(heads) > 1 && !all:
			return wrong("%d conversations have that name: choose one with --author or --scope, or give --all", len(heads))
		}
		if err := admin.Of(s).EndConversations(ctx, heads); err != nil {
			return err
		}
		return a.finish("Conversations ended", outcome{Changed: len(heads)}, nil)
	})
	return cmd
}
