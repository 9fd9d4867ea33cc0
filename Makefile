IS_NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do $$name $(IS_NEW_ENOUGH) && echo $$name && break; done)
BIN := .venv/bin
SUDO := $(shell [ "$$(id -u)" = 0 ] || echo sudo)
UBUNTU := $(shell grep -qs '^ID=ubuntu' /etc/os-release && echo yes)
ARCH := $(shell dpkg --print-architecture 2>/dev/null)
QEMU := $(if $(filter arm64,$(ARCH)),qemu-system-arm ipxe-qemu,qemu-system-x86)
GUESTS := fio $(QEMU) busybox-static e2fsprogs
PROGRAMS := perl gcc libc6-dev sqlite3 xz-utils
PERF := $(if $(UBUNTU),linux-tools-generic,linux-perf)
SUITES := fio strace git postgresql sysbench redis-tools wrk sockperf iperf3 stress-ng $(PROGRAMS) $(PERF)
BROWSER := $(if $(UBUNTU),,chromium) fonts-noto-cjk
WINE := wine wine64 gcc-mingw-w64-x86-64-win32
SERVERS := .cache/bin/nginx .cache/bin/redis-server
UV := $(shell grep -o 'uv>=[^"]*' pyproject.toml)
STORE := demo/$(shell date +%Y%m%d-%H%M%S)
# Without compiled files, every start of Python takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

# Installs those of the packages that are missing, and lets none of them start a server. On other systems it names them.
define packages
@if command -v apt-get >/dev/null; then \
    missing=$$(for name in $(1); do dpkg-query -Wf '$${Status}' $$name 2>/dev/null | grep -q ' installed' || echo $$name; done); \
    [ -z "$$missing" ] || $(SUDO) sh scripts/install-packages.sh $$missing; \
else echo "This is not Debian or Ubuntu, so nothing is installed. There, the packages would be: $(1)"; fi
endef

.PHONY: demo demo-compiler test types quick-tests slow-test mutate lab notebooks docs bench bench-guests kernel servers python
.DELETE_ON_ERROR:

demo: .venv/with-tpch
	$(call packages,$(GUESTS))
	@$(MAKE) -s kernel
	@$(BIN)/python scripts/demo.py $(STORE)

demo-compiler: .venv/with-tpch
	$(call packages,$(PROGRAMS))
	@mkdir -p $(STORE)
	@echo "What the compiler's mitigations cost on this CPU."
	@$(BIN)/spectrebench plan compiler --together > $(STORE)/compiler.toml
	@$(BIN)/spectrebench experiment $(STORE)/compiler.toml --store $(STORE)/compiler
	@$(BIN)/spectrebench report $(STORE)/compiler --baseline plain --output $(STORE)/report.html --chart $(STORE)/chart.png

test: .venv/with-test .venv/with-lint
	$(call packages,$(SUITES) $(BROWSER))
	@$(MAKE) -s servers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	@$(MAKE) -j 2 --no-print-directory types quick-tests

# mypy keeps only one core busy, so it runs beside the tests.
types:
	$(BIN)/mypy

# Collecting once compiles the libraries, which each worker would otherwise do for itself.
quick-tests:
	@$(BIN)/pytest -q --collect-only >/dev/null || true
	$(BIN)/pytest -q -n $$(($$(nproc) + 1)) --dist loadgroup -m 'not slow'

slow-test: .venv/with-test
	$(call packages,$(SUITES) $(BROWSER) $(GUESTS) clang cmake $(if $(shell command -v go),,golang-go) $(WINE) mmdebstrap swtpm openssh-client libwrap0 tcsh fish debian-archive-keyring)
	@$(MAKE) -s -j 2 .cache/wine/ready servers kernel .cache/old-kernel/vmlinuz .cache/new-kernel/vmlinuz .cache/server/disk .cache/sshd .cache/seaweedfs .cache/newest-python
	$(BIN)/pytest -q -n 3 --dist loadgroup --durations 40 -m slow

mutate: .venv/with-test .venv/with-mutate
	$(call packages,$(SUITES) bubblewrap)
	@$(MAKE) -s servers
	$(BIN)/python scripts/mutate.py "$(MODULE)" $(if $(SAMPLE),--sample $(SAMPLE)) $(if $(AGAIN),--again)

lab: .venv/with-jupyter
	$(BIN)/jupyter lab $(if $(SUDO),,--allow-root) --ip 127.0.0.1 notebooks

notebooks: .venv/with-test
	$(call packages,fonts-noto-cjk)
	$(BIN)/python tests/notebook_runner.py
	$(BIN)/python scripts/readme_chart.py

docs: .venv/with-docs
	$(BIN)/python scripts/build_site.py

bench: .venv/with-bench
	$(call packages,fio time hyperfine $(PROGRAMS))
	@$(MAKE) -s .cache/bin/benchstat
	PATH="$(CURDIR)/.cache/bin:$(CURDIR)/$(BIN):$$PATH" python benchmarks/speed.py
	$(BIN)/python benchmarks/precision.py
	$(BIN)/python benchmarks/layouts.py
	$(BIN)/python benchmarks/simulation.py

bench-guests: .venv/with-bench
	$(call packages,$(SUITES) $(GUESTS))
	@$(MAKE) -s servers kernel .cache/old-kernel/vmlinuz .cache/new-kernel/vmlinuz
	PATH="$$PATH:$(CURDIR)/.cache/bin" $(BIN)/python benchmarks/guests.py

kernel: .cache/kernel/vmlinuz

servers: $(SERVERS)

python:
	@$(or $(PYTHON),false) $(IS_NEW_ENOUGH) || { echo "spectrebench needs Python 3.11 or later. Install python3.11 and python3.11-venv, or set PYTHON."; exit 1; }
	@[ ! -e $(BIN)/python ] || $(BIN)/python $(IS_NEW_ENOUGH) || { echo "Replacing .venv, whose Python is too old."; $(PYTHON) -m venv --clear .venv; }

$(BIN)/uv: | python
	$(call packages,python3-venv)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q '$(UV)'

# uv is quicker, but only pip reads pip's settings. In CI a failure of uv is not passed over.
.venv/with-%: pyproject.toml | python $(BIN)/uv
	$(BIN)/uv pip install -q --system-certs -p .venv '$(UV)' -e '.[$*]' $(if $(CI),,|| $(BIN)/pip install -q '$(UV)' -e '.[$*]')
	@touch $@

# The distribution's kernel, unpacked and never installed. Elsewhere, the running one.
.cache/kernel/vmlinuz:
ifeq ($(ARCH),)
	mkdir -p .cache/kernel && ln -sf /boot/vmlinuz-$$(uname -r) $@
else
	sh scripts/unpack-kernel.sh .cache/kernel
endif

# Linux 5.10, the oldest that Debian still serves.
.cache/old-kernel/vmlinuz:
	sh scripts/unpack-kernel.sh .cache/old-kernel bullseye

# Linux 7.2 or later, which has the attack-vector controls.
.cache/new-kernel/vmlinuz:
	sh scripts/unpack-kernel.sh .cache/new-kernel trixie-backports

# Unpacked, since installing it would start a server on port 80.
.cache/bin/nginx:
	mkdir -p .cache/bin .cache/nginx
	cd .cache/nginx && { apt-get -qq download nginx || { $(SUDO) apt-get -qq update && apt-get -qq download nginx; }; } 2>/dev/null
	cd .cache/nginx && dpkg-deb -x nginx*.deb . && cp usr/sbin/nginx ../bin/

# redis-tools holds the server under another name, and starts nothing.
.cache/bin/redis-server:
	mkdir -p .cache/bin && ln -sf /usr/bin/redis-check-rdb $@

.cache/server/disk: tests/server/build.sh
	$(SUDO) sh $< .cache/server

# Unpacked, since installing it would open a port.
.cache/sshd:
	cd .cache && apt-get -qq download openssh-server 2>/dev/null && dpkg-deb -x openssh-server*.deb sshd && rm openssh-server*.deb

.cache/seaweedfs:
	@command -v micromamba >/dev/null || { echo "The S3 tests need micromamba, to install SeaweedFS."; exit 1; }
	micromamba create -qy -p "$(CURDIR)/$@" --override-channels -c conda-forge seaweedfs

# The newest for which DuckDB has wheels. It comes after SeaweedFS, since micromamba locks its cache.
.cache/newest-python: | .cache/seaweedfs
	@command -v micromamba >/dev/null || { echo "The install tests need micromamba, to install the newest Python."; exit 1; }
	micromamba create -qy -p "$(CURDIR)/$@" --override-channels -c conda-forge python=3.14

.cache/wine/ready: pyproject.toml
	bash scripts/setup-wine.sh . .cache/wine

.cache/bin/benchstat:
	@command -v go >/dev/null || { echo "The benchmarks need Go, to build benchstat."; exit 1; }
	GOBIN="$(CURDIR)/.cache/bin" go install golang.org/x/perf/cmd/benchstat@v0.0.0-20260929162123-406019bb8b68
