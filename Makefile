PYTHON ?= python3
BIN := .venv/bin
SUDO := $(shell [ "$$(id -u)" = 0 ] || echo sudo)
UBUNTU := $(shell grep -qs '^ID=ubuntu' /etc/os-release && echo yes)
ARCH := $(shell dpkg --print-architecture 2>/dev/null)
QEMU := $(if $(filter arm64,$(ARCH)),qemu-system-arm ipxe-qemu,qemu-system-x86)
GUESTS := fio $(QEMU) busybox-static e2fsprogs
SUITES := fio postgresql sysbench $(if $(UBUNTU),linux-tools-generic,linux-perf chromium) fonts-noto-cjk
KERNEL := $(if $(UBUNTU),linux-image-virtual,linux-image-$(ARCH))
STORE := demo/$(shell date +%Y%m%d-%H%M%S)
# Without compiled files, every start of Python takes seconds longer.
unexport PYTHONDONTWRITEBYTECODE

# Installs those of the packages that are missing. On other systems it names them.
define packages
@if command -v apt-get >/dev/null; then \
    missing=$$(for name in $(1); do dpkg-query -Wf '$${Status}' $$name 2>/dev/null | grep -q ' installed' || echo $$name; done); \
    [ -z "$$missing" ] || { echo Installing $$missing; $(SUDO) apt-get -qq update && \
        $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $$missing >/dev/null; }; \
else echo "This is not Debian or Ubuntu. Install your system's packages for: $(1)"; fi
endef

.PHONY: demo test slow-test lab notebooks bench kernel
.DELETE_ON_ERROR:

demo: .venv/with-tpch
	$(call packages,$(GUESTS))
	@$(MAKE) -s kernel
	@$(BIN)/spectrebench probe
	@$(BIN)/spectrebench run cdm6 --quick --config patched --store $(STORE)/this-machine
	@$(BIN)/spectrebench experiment data/demo.toml --store $(STORE)/guests
	@$(BIN)/spectrebench report $(STORE)/guests --baseline unpatched --output $(STORE)/report.html --chart $(STORE)/chart.png
	@echo "That verdict is about the guests. For this machine's own, follow docs/server.md."

test: .venv/with-test .venv/with-lint
	$(call packages,$(SUITES))
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/pytest -q -n auto -m 'not slow'

slow-test: .venv/with-test
	$(call packages,$(SUITES) $(GUESTS) git mmdebstrap openssh-client libwrap0)
	@$(MAKE) -s kernel .cache/server/disk .cache/sshd .cache/seaweedfs
	$(BIN)/pytest -q -n 2 --dist loadgroup --durations 8 -m slow

lab: .venv/with-jupyter
	$(call packages,fio)
	$(BIN)/jupyter lab notebooks

notebooks: .venv/with-test
	$(call packages,fio fonts-noto-cjk)
	$(BIN)/python tests/notebook_runner.py

bench: .venv/with-bench
	$(call packages,fio time)
	@$(MAKE) -s .cache/bin/benchstat
	PATH="$(CURDIR)/.cache/bin:$(CURDIR)/$(BIN):$$PATH" python benchmarks/speed.py
	$(BIN)/python benchmarks/simulation.py

kernel: .cache/kernel/vmlinuz

$(BIN)/uv:
	$(call packages,python3-venv)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q uv

# uv is quicker, but only pip reads pip's settings.
.venv/with-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q --native-tls -p .venv -e '.[$*]' || $(BIN)/pip install -q -e '.[$*]'
	@touch $@

# The distribution's kernel, unpacked and never installed. Elsewhere, the running one.
.cache/kernel/vmlinuz:
	mkdir -p .cache/kernel
ifeq ($(ARCH),)
	ln -sf /boot/vmlinuz-$$(uname -r) $@
else
	$(SUDO) apt-get -qq update
	cd .cache/kernel && image=$$(apt-cache depends $(KERNEL) | grep -om1 'linux-image-[0-9].*') && \
	    apt-get -qq download $$image $(if $(UBUNTU),$$(echo $$image | sed s/image/modules/)) 2>/dev/null && \
	    for file in *.deb; do dpkg-deb -x $$file . && rm $$file; done && ln -sf boot/vmlinuz-* vmlinuz
endif

.cache/server/disk: tests/server/build.sh
	$(SUDO) sh $< .cache/server

# Unpacked, since installing it would open a port.
.cache/sshd:
	cd .cache && apt-get -qq download openssh-server 2>/dev/null && dpkg-deb -x openssh-server*.deb sshd && rm openssh-server*.deb

.cache/seaweedfs:
	@command -v micromamba >/dev/null || { echo "The S3 tests need micromamba, to install SeaweedFS."; exit 1; }
	micromamba create -qy -p "$(CURDIR)/$@" --override-channels -c conda-forge seaweedfs

.cache/bin/benchstat:
	@command -v go >/dev/null || { echo "The benchmarks need Go, to build benchstat."; exit 1; }
	GOBIN="$(CURDIR)/.cache/bin" go install golang.org/x/perf/cmd/benchstat@latest
