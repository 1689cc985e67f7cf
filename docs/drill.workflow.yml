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
      # Name the repository that you have dnsdrill from, and a release or a commit.
      - uses: OWNER/dnsdrill@v0.1.0
        with:
          check: dns/
          topology: dns/
          scenarios: all
          accept: apiserver-outage
