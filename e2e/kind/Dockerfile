# The scenarios, the simulator and the stand-ins, with the programs that they start.
ARG PROVIDER=localhost/capv-rs:e2e
# hadolint ignore=DL3006
FROM $PROVIDER AS provider

FROM golang:1.26-bookworm
ENV CAPV_RS_TOOLS_DIR=/tools CAPV_RS_BINARY=/manager
WORKDIR /src/e2e
COPY e2e/go.mod e2e/go.sum ./
COPY e2e/internal/environment/tools internal/environment/tools
COPY e2e/cmd/tools cmd/tools
RUN go run ./cmd/tools && go clean -cache
COPY . /src
RUN go build -o /usr/local/bin/scenarios ./cmd/scenarios && go test -run '^$' ./tests/resilience
COPY --from=provider /manager /manager
ENTRYPOINT ["scenarios"]
