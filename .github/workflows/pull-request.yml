name: pull request

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: pull-request-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - run: ci/test lint fast pages

  drill:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - uses: ./.github/actions/docker
      - run: ci/nightly shards --scenarios edge-reboot --kubernetes 1.34 -- --engine docker
      - if: always()
        uses: actions/upload-artifact@v7
        with: {name: drill, path: reports/runs/nightly/shards, retention-days: 7, overwrite: true}
