PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install
INSTALL ?= $(PIP)
CPU_TORCH := --no-deps $(shell grep '^torch==' requirements.txt)+cpu

.PHONY: run test lint install

run: .venv/.installed
	$(BIN)/dac app

test: .venv/.installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest --numprocesses 3 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

# On Linux, the usual build of PyTorch brings gigabytes of CUDA libraries, which only an NVIDIA GPU can use. The CPU
# build is looked for where pip is set to look, and then at PyTorch's own index.
.venv/.prepared: requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then \
	  echo "There is no NVIDIA GPU, so installing PyTorch's CPU build."; \
	  $(PIP) $(CPU_TORCH) 2>/dev/null \
	    || $(PIP) $(CPU_TORCH) --retries 1 --timeout 15 --index-url https://download.pytorch.org/whl/cpu \
	    || echo "The CPU build can't be reached. The usual build will be installed: it is larger, and works too."; \
	fi
	touch $@

.venv/.installed: pyproject.toml .venv/.prepared
	$(INSTALL) -r requirements.txt -e .
	touch $@

.venv/.installed-dev: requirements-dev.txt .venv/.installed
	$(INSTALL) -r requirements-dev.txt
	touch $@
