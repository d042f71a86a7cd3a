version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - errorlint
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
  exclusions:
    rules:
      # A deferred Close of something that was only read.
      - linters: [errcheck]
        source: '^\s*defer \w+\.Close\(\)$'
      # Tests use seeded random numbers, temporary files and their own programs.
      - linters: [gosec]
        path: _test\.go
        text: 'G(115|204|304|404|702|703)'
formatters:
  enable:
    - gofmt
