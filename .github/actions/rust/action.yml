name: rust
description: Uses the release of Rust that Cargo.toml names. The runner's own is newer, and has other lints
runs:
  using: composite
  steps:
    - run: |
        release=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$release" --profile minimal --component clippy,rustfmt
        rustup default "$release"
      shell: bash
