package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/memgate/memgate/driver"
)

// PostgreSQL's error codes.
const (
	missingDatabase = "3D000"
	noSchema        = "3F000"
	noPrivilege     = "42501"
	undefinedColumn = "42703"
	undefinedObject = "42704"
	undefinedCall   = "42883"
	undefinedTable  = "42P01"
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %w", driver.ErrInvalid, fmt.Errorf(format, args...))
}

// code returns the server's code for err, or "".
func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return ""
}

// typed marks the errors that repeating cannot help, and says what to do about them.
func typed(err error) error {
	switch state := code(err); {
	case state == "" || errors.Is(err, driver.ErrInvalid) || errors.Is(err, driver.ErrDenied):
		return err
	case strings.HasPrefix(state, "28"):
		return fmt.Errorf("%w: check the user, and the password in PGPASSWORD or the password file: %w", driver.ErrDenied, err)
	case state == noPrivilege:
		return fmt.Errorf("%w: GRANT the role USAGE on the schema, SELECT to read a table, INSERT, UPDATE and DELETE to write it, and CREATE on the schema to make it; only its owner can index it: %w", driver.ErrDenied, err)
	case state == noSchema:
		return fmt.Errorf("%w: create the schema, and GRANT the role USAGE and CREATE on it: %w", driver.ErrDenied, err)
	case state == undefinedObject && errors.As(err, new(*pgconn.ConnectError)):
		return invalid("remove the parameter that the server does not know from the URL: %w", err)
	case state == undefinedObject, state == undefinedCall:
		return invalid("put pgvector's schema on the role's search path: %w", err)
	case state == missingDatabase, state[:2] == "22", state[:2] == "23", state[:2] == "54": // a value, a constraint or a limit
		return invalid("%w", err)
	}
	return err
}

// checkNames refuses the names that PostgreSQL or pgx would silently turn into others.
func checkNames(names ...string) error {
	for _, name := range names {
		if len(name) > 63 || strings.Contains(name, "\x00") {
			return invalid("PostgreSQL cannot hold the name %.80q: choose one of at most 63 bytes, with no NUL", name)
		}
	}
	return nil
}
