name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # The oldest runners, since a binary needs the C library that it was built with, or a newer one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v6
        with: {persist-credentials: false}
      - uses: ./.github/actions/rust
      - run: cargo install --locked --path . --root .
      - name: The tag is the version
        run: '[[ $(bin/dnsdrill --version) == "dnsdrill ${GITHUB_REF_NAME#v}" ]]'
      - run: |
          binary=dnsdrill-linux-$(uname -m)
          install -D bin/dnsdrill "release/binaries/$binary"
          (cd release/binaries && sha256sum "$binary" >"$binary.sha256")
          bin/dnsdrill agent-image --name "agent:$(uname -m)" "release/agent-$(uname -m).tar"
      - uses: actions/upload-artifact@v7
        with: {name: "release-${{ matrix.runner }}", path: release, retention-days: 3}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v8
        with: {pattern: release-*, merge-multiple: true}
      - name: Push the agent's image
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}-agent:$GITHUB_REF_NAME
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          for machine in x86_64 aarch64; do
            docker load --input "agent-$machine.tar"
            docker tag "agent:$machine" "$image-$machine"
            docker push "$image-$machine"
          done
          docker manifest create "$image" "$image-x86_64" "$image-aarch64"
          docker manifest push "$image"
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes "CHANGELOG.md says what to do when you upgrade." binaries/*
