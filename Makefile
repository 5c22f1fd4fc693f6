# A short front for Meson. `make`, `make check` and `make install` only use what is there; the other
# targets install the Debian packages that they lack.

BUILD ?= build
SANITIZED_BUILD ?= build-sanitized
MESON_OPTIONS ?=
PREFIX ?= /usr/local
LIBDIR ?= lib
DESTDIR ?=
PYTEST_OPTIONS ?=
PYTEST = /usr/bin/python3 -m pytest -q -n 2 --dist loadgroup $(PYTEST_OPTIONS)

# Tests, fuzzers and benchmarks must not ask the user's servers for debug files.
unexport DEBUGINFOD_URLS

.PHONY: all install uninstall deb static demo check test test-sanitized test-fleet lint format fuzz bench clean
.PHONY: conda-tools say-what-tests-need
.NOTPARALLEL:

all:
	@command -v meson >/dev/null || { echo "Meson is missing: run scripts/install-packages build"; exit 1; }
	@scripts/configure $(BUILD) $(MESON_OPTIONS)
	ninja -C $(BUILD)

install: all
	@packaging/install $(BUILD) '$(PREFIX)' '$(LIBDIR)' '$(DESTDIR)'

uninstall: all
	@packaging/uninstall $(BUILD) '$(PREFIX)' '$(LIBDIR)' '$(DESTDIR)'

deb: install-deb all
	@packaging/debian/make-package $(BUILD)

static: install-static all
	@packaging/make-static $(BUILD)

demo: install-demo all
	@examples/demo $(BUILD)/pgokit $(BUILD)/demo

check:
	@scripts/configure $(BUILD) -Dtests=enabled $(MESON_OPTIONS)
	ninja -C $(BUILD)
	PGOKIT_BUILD=$(BUILD) PGOKIT_CHECK=1 /usr/bin/python3 -m pytest -q -rfE -m 'not slow' $(PYTEST_OPTIONS)

test: say-what-tests-need install-test install-static conda-tools
	@scripts/configure $(BUILD) -Dtests=enabled $(MESON_OPTIONS)
	ninja -C $(BUILD)
	PGOKIT_BUILD=$(BUILD) $(PYTEST)

test-sanitized: export UBSAN_OPTIONS = halt_on_error=1:print_stacktrace=1
test-sanitized: install-test conda-tools
	@CC=clang-22 scripts/configure $(SANITIZED_BUILD) -Dtests=enabled -Dwerror=true \
		-Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1
	ninja -C $(SANITIZED_BUILD)
	PGOKIT_BUILD=$(SANITIZED_BUILD) $(PYTEST) -m 'not slow'

test-fleet: install-test all
	@scripts/install-conda-tools spark
	PGOKIT_BUILD=$(BUILD) $(PYTEST) -n 0 tests/fleet_on_spark.py

lint: install-test install-lint
	@scripts/configure $(BUILD) -Dtests=enabled $(MESON_OPTIONS)
	@scripts/lint $(BUILD)

format: install-lint
	@scripts/lint --format

fuzz: install-test all
	PGOKIT_BUILD=$(BUILD) fuzz/run

bench: install-test install-bench conda-tools all
	PGOKIT_BUILD=$(BUILD) bench/run.py $(INPUTS)

clean:
	rm -rf build build-*/ .mypy_cache .pytest_cache

say-what-tests-need:
	@echo "This first installs what is missing of the peers. On a bare system that is some 430 Debian"
	@echo "packages (3 GiB), and GCC, Go, Rust, clang and nginx from conda-forge, into ~/.cache/pgokit."
	@echo "\`make check\` installs nothing."

conda-tools:
	@scripts/install-conda-tools

install-%:
	@scripts/install-packages build $*
