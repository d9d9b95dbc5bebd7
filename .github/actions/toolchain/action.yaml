name: Toolchain
description: Installs Rust and Go, and restores the build and test tool caches.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        rustup default "$version"
    - uses: Swatinem/rust-cache@v2
    - uses: actions/setup-go@v5
      with:
        go-version-file: e2e/go.mod
        cache-dependency-path: e2e/**/go.sum
    - uses: actions/cache@v4
      with:
        path: ~/.cache/capv-rs
        key: tools-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('e2e/internal/environment/tools/*/go.mod') }}
