package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"
	"github.com/spf13/cobra"

	"github.com/memgate/memgate/internal/keyfile"
	"github.com/memgate/memgate/internal/policy"
	"github.com/memgate/memgate/trust"
)

// keysFile is the path in --keys.
type keysFile struct{ given string }

func (f *keysFile) addFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().Var(name(&f.given), "keys", "the file of keys (default $MEMGATE_KEYS)")
}

func (f *keysFile) path() (string, error) {
	path := cmp.Or(f.given, os.Getenv("MEMGATE_KEYS"))
	if path == "" {
		return "", wrong("name the file of keys, with --keys or MEMGATE_KEYS")
	}
	return expandHome(path)
}

func (f *keysFile) read() ([]keyfile.Key, error) {
	path, err := f.path()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path) //nolint:gosec // the operator names the file
	if err != nil {
		return nil, fmt.Errorf("the keys cannot be read, so check --keys: %w", err)
	}
	keys, err := keyfile.Parse(data)
	if err != nil {
		return nil, wrong("%s: %w", path, err)
	}
	return keys, nil
}

// change replaces the file whole. The lock keeps one command from bringing back a key that another has removed.
func (f *keysFile) change(edit func([]keyfile.Key) ([]keyfile.Key, error)) error {
	path, err := f.path()
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	unlock, err := lockedfile.MutexAt(path + ".lock").Lock()
	if err != nil {
		return fmt.Errorf("the keys cannot be written, so check --keys: %w", err)
	}
	defer unlock()
	keys, err := f.read()
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		keys, err = edit(keys)
	}
	if err != nil {
		return err
	}
	data, err := keyfile.Format(keys)
	if err != nil {
		return wrongCall{err}
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".keys-*") // which only its owner can read
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(next.Name()) }()
	_, err = next.Write(data)
	if err = errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}

func (a *app) key() *cobra.Command {
	var file keysFile
	cmd := &cobra.Command{Use: "key", Short: "Add, list and remove the keys of memgate serve", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return wrong("use key add NAME, key list or key remove NAME") }}
	file.addFlag(cmd)
	cmd.AddCommand(a.addKey(&file), a.listKeys(&file), a.removeKey(&file))
	return cmd
}

func (a *app) addKey(file *keysFile) *cobra.Command {
	k := keyfile.Key{MinTrust: trust.Trusted, Scope: map[string]string{}, Shared: map[string][]string{}}
	cmd := &cobra.Command{Use: "add NAME", Short: "Make a key, and print its token once", Args: cobra.ExactArgs(1)}
	f := cmd.Flags()
	f.Var(name(&k.Author), "author", "the author of its writes (default key:NAME)")
	f.Var(name(&k.Origin), "origin", "the origin of its writes (default what the client sends)")
	f.Var(level(&k.MinTrust), "min-trust", "the floor of its reads (default trusted)")
	f.Var(level(&k.MaxTrust), "max-trust", "the cap on its writes (default its floor)")
	f.Var(pairs(k.Scope), "scope", "see and write only records with this metadata; repeat it for more keys")
	f.BoolVar(&k.Users, "users", false, "let each request name its end user, in Memgate-Author")
	f.Var(repeated(&k.PerRequest, "key", parseName), "per-request", "refuse a request that gives no value for this metadata key, in Memgate-Scope; repeat it for more keys")
	f.Var(pairLists(k.Shared), "shared", "also read the records with this value for a key of --per-request or --scope; repeat it for more")
	f.Var(parsed[keyfile.Duration]{&k.MaxAge, "duration", parseAge}, "max-age", "what it writes expires after this long, such as 720h (default never)")
	f.BoolVar(&k.ReadOnly, "read-only", false, "refuse every change")
	f.BoolVar(&k.ThreeLevels, "three-levels", false, "show trust rounded down to system, trusted or untrusted, for PraisonAI")
	f.BoolVar(&k.PlainMetadata, "plain-metadata", false, "return metadata as it was written, with no trust added")
	f.BoolVar(&k.MayCreate, "may-create", false, "let it create collections, and write their first record, although its cap is below trusted")
	f.BoolVar(&k.MayDrop, "may-drop", false, "let it drop a collection of which it could delete every record")
	f.StringSliceVar(&k.Collections, "collections", []string{"*"}, "the collections that it reaches: names, or patterns such as 'support*'")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		token := keyfile.NewToken()
		k.Name = args[0]
		k.Hash = keyfile.Hash(token)
		k.Author = cmp.Or(k.Author, "key:"+k.Name)
		k.MaxTrust = policy.KeyCap(k.MaxTrust, k.MinTrust)
		for i, pattern := range k.Collections {
			k.Collections[i] = strings.TrimSpace(pattern)
		}
		path, _ := file.path() // change meets any error again
		defer a.noteIfCreated(path)()
		if err := file.change(func(keys []keyfile.Key) ([]keyfile.Key, error) { return append(keys, k), nil }); err != nil {
			return err
		}
		a.describeKey(k)
		if a.json {
			return printJSON(a.out, map[string]string{"name": k.Name, "token": token, "min_trust": string(k.MinTrust), "max_trust": string(k.MaxTrust)})
		}
		_, err := fmt.Fprintln(a.out, token)
		return err
	}
	return cmd
}

// describeKey says what a new key's writes will be worth.
func (a *app) describeKey(k keyfile.Key) {
	if k.Users && len(k.PerRequest) == 0 {
		a.note("its users can read each other's records, and share a conversation if they give it the same name: to keep them apart, add --per-request user")
	}
	if k.ReadOnly {
		return
	}
	a.note("its floor is %s and its cap is %s: nothing that it writes ranks higher, and --max-trust sets that", k.MinTrust, k.MaxTrust)
	if !trust.Unclassified.AtLeast(k.MaxTrust) {
		a.note("its writes rank no higher than its author: unless that has a tier, run memgate identity set %s %s", shellWord(k.Author), k.MaxTrust)
		if k.Users {
			a.note("each user is unclassified, and so are their writes, until you run memgate identity set %s LEVEL", shellWord(k.Author+"/NAME"))
		}
	}
	if !k.MinTrust.AtLeast(k.MaxTrust) {
		a.note("its cap is above its floor, so outside a conversation it can read %s text and write it back as %s: give it --min-trust %[2]s, or a lower --max-trust", k.MinTrust, k.MaxTrust)
	}
}

// shellWord quotes text for a command that the operator will paste.
func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789:._@-/") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (a *app) listKeys(file *keysFile) *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the keys", Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
		keys, err := file.read()
		if err != nil {
			return err
		}
		t := newTable(a.out)
		if !a.json {
			t.row("NAME", "AUTHOR", "FLOOR", "CAP", "READ-ONLY", "COLLECTIONS", "SCOPE", "MAX-AGE", "CREATES", "DROPS", "USERS")
		}
		for _, k := range keys {
			k.Hash = ""
			age := ""
			if k.MaxAge != 0 {
				age = time.Duration(k.MaxAge).String()
			}
			if a.json {
				err = printJSON(a.out, k)
			} else {
				t.row(k.Name, k.Author, string(k.MinTrust), string(k.MaxTrust), strconv.FormatBool(k.ReadOnly), strings.Join(k.Collections, ","), scopeOf(k), age,
					strconv.FormatBool(k.Powers().Creates()), strconv.FormatBool(k.MayDrop), strconv.FormatBool(k.Users))
			}
		}
		return errors.Join(err, t.Flush())
	}}
}

// scopeOf shows a value that each request gives as *, and a shared one after a +.
func scopeOf(k keyfile.Key) string {
	shown := map[string]string{}
	maps.Copy(shown, k.Scope)
	for _, key := range k.PerRequest {
		shown[key] = "*"
	}
	for key, values := range k.Shared {
		shown[key] += "+" + strings.Join(values, "+")
	}
	return joinPairs(shown)
}

func (a *app) removeKey(file *keysFile) *cobra.Command {
	return &cobra.Command{Use: "remove NAME", Short: "Remove a key, and leave its records", Args: cobra.ExactArgs(1), RunE: func(_ *cobra.Command, args []string) error {
		err := file.change(func(keys []keyfile.Key) ([]keyfile.Key, error) {
			i := slices.IndexFunc(keys, func(k keyfile.Key) bool { return k.Name == args[0] })
			if i < 0 {
				return nil, wrong("there is no key %.64q: check --keys, and see key list", args[0])
			}
			return slices.Delete(keys, i, i+1), nil
		})
		if err != nil {
			return err
		}
		return a.finish("Keys removed", outcome{Changed: 1}, nil)
	}}
}
