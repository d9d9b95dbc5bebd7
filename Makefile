# Each target does its own set-up. The test tools are installed at first use; see docs/development.md.

CARGO ?= cargo
GO ?= go
SHELLCHECK ?= shellcheck
NETPLAN_GENERATE ?= /usr/libexec/netplan/generate
# Extra arguments for `go test`, such as ARGS='-run Pause -v', or with `make dev` for the provider.
ARGS ?=

# Each package of tests starts its own control plane, so they take turns.
GO_TEST_FLAGS = -count=1 -p 1 -timeout 60m -vet=off -ldflags=-s
GO_TEST = $(GO) -C e2e test $(GO_TEST_FLAGS)
BIN = $(CURDIR)/target/e2e-bin

.DEFAULT_GOAL := help
.PHONY: help build demo dev test simulate load fuzz netplan captures e2e e2e-swap e2e-long e2e-sweep e2e-kind e2e-flavors e2e-operator bench lint crds release tools need-rust need-go

help: ## List the targets
	@awk -F':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: need-rust ## Build the provider as target/debug/capv-rs
	$(CARGO) build --locked -p capv-rs

demo: need-go build ## Watch a cluster come up, heal and go away on a simulated vCenter
	$(GO) -C e2e build -o "$(BIN)/demo" ./cmd/demo
	@"$(BIN)/demo"

dev: need-go build ## Leave the local environment running and print its kubeconfig
	$(GO) -C e2e build -o "$(BIN)/dev" ./cmd/dev
	@"$(BIN)/dev" $(ARGS)

test: need-rust tools ## Run the unit, property and end-to-end tests
	$(CARGO) test --locked --workspace
	$(GO_TEST) ./... $(ARGS)

simulate: need-rust ## Run SCHEDULES=10000 simulated schedules, or replay SEED=17 and print its trace
	$(CARGO) run --locked $(if $(SCHEDULES),--profile sweep) -p capv-simulation -- $(if $(SEED),--seed $(SEED),$(if $(SCHEDULES),--schedules $(SCHEDULES))) $(ARGS)

load: need-rust ## Measure 10,000 simulated machines at real latencies; ARGS=help lists the scenarios
	$(CARGO) run --locked -p capv-simulation --bin load -- $(or $(ARGS),life)

e2e: tools build ## Run the end-to-end tests alone, and print a table of them
	$(GO) -C e2e run ./cmd/scenarios $(GO_TEST_FLAGS) ./... $(ARGS)

e2e-kind: need-go ## Run the resilience scenarios in kind against the installed image, and with real guests
	$(GO) -C e2e build -tags kind -o "$(BIN)/kind" ./cmd/kind
	@"$(BIN)/kind" $(KIND_FLAGS) -- $(ARGS)

e2e-long: tools build ## Run the full-length versions of tests that `make test` keeps short
	$(GO_TEST) -tags long -run '^TestLong' ./tests/accounts ./tests/placement $(ARGS)

e2e-sweep: tools build ## Kill the provider after every step, and make the long random run
	CAPV_RS_SWEEP=1 $(GO_TEST) ./tests/resilience -v -run 'SweepOfKills|RandomRun|AppliedBackup' $(ARGS)

e2e-flavors: tools build ## Bring up the cluster flavours that `make e2e` leaves out
	$(GO_TEST) ./tests/install -run TestOtherFlavors $(ARGS) -flavors

e2e-operator: tools build ## Install with the real Cluster API Operator, which is built at first use
	$(GO_TEST) -tags operator ./tests/install -run Operator $(ARGS)

bench: need-rust tools ## Measure calls, writes, CPU and memory; ARGS=-h lists the options
	$(CARGO) build --locked --release -p capv-rs
	$(GO) -C e2e build -o "$(BIN)/bench" ./cmd/bench
	@"$(BIN)/bench" -binary "$${CARGO_TARGET_DIR:-target}/release/capv-rs" $(ARGS)

e2e-swap: tools build ## Swap live with CAPV and back; needs CAPV_MANAGER and CAPV_MANIFEST
	CAPV_MANAGER="$(abspath $(CAPV_MANAGER))" CAPV_MANIFEST="$(abspath $(CAPV_MANIFEST))" $(GO_TEST) -tags capv ./tests/swap ./tests/install -run Live $(ARGS)

netplan: need-rust ## Check admission's network rules against netplan's generator, NETPLAN_GENERATE
	NETPLAN_GENERATE="$(NETPLAN_GENERATE)" $(CARGO) test --locked -p capv-controllers --lib netplan -- --ignored --nocapture

captures: need-rust need-go ## Compare our decoders with govmomi's on the recorded vCenter replies in CAPTURES
	CAPTURES="$(abspath $(CAPTURES))" $(CARGO) test --locked -p capv-vsphere --lib captures -- --ignored --nocapture

fuzz: need-rust ## Fuzz four parsers for FUZZ_SECONDS=600 each; ARGS=xml picks one
	CARGO="$(CARGO)" hack/fuzz.sh $(ARGS)

lint: need-rust need-go ## Check formatting and run clippy, go vet and shellcheck
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	@files=$$("$$($(GO) env GOROOT)/bin/gofmt" -l e2e) && [ -z "$$files" ] || { echo "gofmt would change:" $$files >&2; exit 1; }
	$(GO) -C e2e vet -tags capv,kind,long,operator,record ./...
	@command -v $(SHELLCHECK) >/dev/null || { echo "shellcheck is needed, but it is not on the PATH" >&2; exit 1; }
	$(SHELLCHECK) .ci/run hack/*.sh e2e/kind/sandbox.sh e2e/kind/*/usr/local/bin/*

crds: need-rust ## Regenerate crds/ and the ClusterClass's variable types from crates/api
	$(CARGO) run --locked -p capv-api --example crds

release: need-go ## Write a clusterctl repository to dist/
	hack/release.sh

tools: need-go ## Install the pinned test tools
	@$(GO) -C e2e run ./cmd/tools >/dev/null

need-rust:
	@command -v $(CARGO) >/dev/null || { echo "Rust is needed, but '$(CARGO)' is not on the PATH. Get it from https://rustup.rs" >&2; exit 1; }

need-go:
	@command -v $(GO) >/dev/null || { echo "Go 1.26 or later is needed, but '$(GO)' is not on the PATH. Get it from https://go.dev/dl" >&2; exit 1; }
