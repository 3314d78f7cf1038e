PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(PATH)
# uv compiles no bytecode, so without a cache every process would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install repro test lint

install: $(VENV)/installed

# uv installs the 6 GB of packages in seconds, where pip takes minutes.
$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("botsift needs Python 3.14 or later: run make PYTHON=python3.14")'
	$(VENV)/bin/python -c 'import sys; sys.exit(sys.version_info < (3, 14))' 2>/dev/null || $(PYTHON) -m venv --clear $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt uv
	$(VENV)/bin/uv pip install --quiet --python $(VENV) --constraint constraints.txt --editable ".[dev]"
	touch $@

repro: install
	$(VENV)/bin/dvc repro

test: install
	$(VENV)/bin/pytest --numprocesses 2 --dist loadfile $(TESTS)

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
