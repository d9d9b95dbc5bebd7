name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchain
      - run: .ci/run

  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade starts from an earlier commit.
          fetch-depth: 0
      - uses: ./.github/actions/toolchain
      - uses: mamba-org/setup-micromamba@v2
      - run: make e2e-kind
        env:
          CAPV_RS_KIND_ENGINE: docker

  release:
    if: github.ref_type == 'tag'
    needs: [test, kind]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/toolchain
      - name: Write the clusterctl repository
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          echo "IMAGE=$image" >>"$GITHUB_ENV"
          IMAGE=$image make release
          if [ ! -d "dist/infrastructure-vsphere/$GITHUB_REF_NAME" ]; then
            echo "::error::The tag $GITHUB_REF_NAME is not the version in Cargo.toml"
            exit 1
          fi
      - uses: docker/setup-buildx-action@v3
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the image
        run: docker buildx build --platform linux/amd64,linux/arm64 --tag "$IMAGE" --push .
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes "dist/infrastructure-vsphere/$GITHUB_REF_NAME"/*
