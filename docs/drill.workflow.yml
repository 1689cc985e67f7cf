# For a repository that holds DNS manifests. Save it as .github/workflows/dns-drill.yml.
name: DNS drill

on:
  pull_request:
    paths: [dns/**]

permissions:
  contents: read

jobs:
  drill:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - run: cargo install --locked --git "$REPOSITORY" --rev "$COMMIT" dnsdrill
        env:
          REPOSITORY: ${{ vars.DNSDRILL_REPOSITORY }}
          COMMIT: ${{ vars.DNSDRILL_COMMIT }}
      # dnsdrill then downloads the kind that it is tested with.
      - run: sudo rm -f /usr/local/bin/kind
      - run: dnsdrill scenario control-plane-loss --topology dns/ --engine docker --out drill
      - if: always()
        uses: actions/upload-artifact@v7
        with: {name: dns-drill, path: drill}
