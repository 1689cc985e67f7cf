name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      scenarios:
        description: Scenarios, apart by spaces. All if empty
      kubernetes:
        description: Releases of Kubernetes, such as "1.34 1.35". 1.34 to 1.36 if empty

permissions:
  contents: read

concurrency:
  group: nightly-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  DNSDRILL: bin/dnsdrill
  SCENARIOS: ${{ inputs.scenarios }}
  KUBERNETES: ${{ inputs.kubernetes || '1.34 1.35 1.36' }}

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      shards: ${{ steps.matrix.outputs.shards }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - run: cargo install --locked --path . --root .
      - id: matrix
        run: |
          shards=$(ci/nightly matrix --scenarios "$SCENARIOS" --kubernetes "$KUBERNETES")
          echo "shards=$shards" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with: {name: binary, path: bin/dnsdrill, retention-days: 3}

  shard:
    name: ${{ matrix.scenario }} on ${{ matrix.kubernetes }}
    needs: build
    runs-on: ubuntu-24.04
    # ci/nightly ends a shard well before this, so that its reports are still written.
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.build.outputs.shards) }}
    env:
      SCENARIOS: ${{ matrix.scenario }}
      KUBERNETES: ${{ matrix.kubernetes }}
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/binary
      - uses: ./.github/actions/docker
      - run: bin/dnsdrill build-clients musl musl1.2.3
      - run: ci/nightly shards --scenarios "$SCENARIOS" --kubernetes "$KUBERNETES" -- --engine docker
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.scenario }}-${{ matrix.kubernetes }}
          path: reports/runs/nightly/shards
          retention-days: 7
          overwrite: true

  merge:
    needs: [build, shard]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      # To download the night before.
      actions: read
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/binary
      - uses: actions/download-artifact@v8
        with: {pattern: shard-*, merge-multiple: true, path: reports/runs/nightly/shards}
      - run: ci/nightly previous
        env:
          GH_TOKEN: ${{ github.token }}
      - run: ci/nightly merge --scenarios "$SCENARIOS" --kubernetes "$KUBERNETES"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: nightly
          path: |
            reports/runs/nightly/index
            reports/runs/nightly/shards
          retention-days: 30
          overwrite: true

  explore:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 140
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/binary
      - uses: ./.github/actions/docker
      - run: ci/nightly explore --budget 2h -- --engine docker
      - if: always()
        uses: actions/upload-artifact@v7
        with: {name: explore, path: reports/runs/nightly/explore, retention-days: 30, overwrite: true}

  mishaps:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - uses: ./.github/actions/docker
      # The sandbox is built with micromamba, and needs root.
      - run: |
          conda create --quiet --yes --prefix "$RUNNER_TEMP/tools" --override-channels --channel conda-forge micromamba
          sudo env "PATH=$PATH:$RUNNER_TEMP/tools/bin" "RUSTUP_HOME=$HOME/.rustup" ci/test mishaps
      - if: failure()
        uses: actions/upload-artifact@v7
        with: {name: mishaps, path: target/tmp/runs, retention-days: 7, overwrite: true}

  coredns-releases:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/binary
      - run: ci/coredns-releases
