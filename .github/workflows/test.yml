name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  official-images:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - run: go test ./...
      - run: scripts/test --containers
