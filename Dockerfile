# The compiler runs on the build machine's own architecture; emulating it would take hours.
FROM --platform=$BUILDPLATFORM rust:1.95-bookworm AS build
ARG TARGETARCH
# Debian drops superseded versions, so a pin would break the build.
# hadolint ignore=DL3008
RUN case "$TARGETARCH" in \
      amd64) cpu=x86_64 gcc=gcc-x86-64-linux-gnu ;; \
      arm64) cpu=aarch64 gcc=gcc-aarch64-linux-gnu ;; \
      *) echo "no build for architecture '$TARGETARCH'" >&2; exit 1 ;; \
    esac \
 && if [ "$cpu" != "$(uname -m)" ]; then \
      apt-get update \
      && apt-get install -y --no-install-recommends "$gcc" "libc6-dev-$TARGETARCH-cross" \
      && rm -rf /var/lib/apt/lists/*; \
    fi \
 && rustup target add "$cpu-unknown-linux-gnu" \
 && echo "$cpu-unknown-linux-gnu" >/target
ENV CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked --package capv-rs --target "$(cat /target)" \
 && cp "target/$(cat /target)/release/capv-rs" /manager

# glibc, the public CA roots and nothing to log in with.
FROM gcr.io/distroless/cc-debian12:nonroot
LABEL org.opencontainers.image.title="capv-rs" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /manager /manager
COPY LICENSE /LICENSE
USER 65532:65532
ENTRYPOINT ["/manager"]
