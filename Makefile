# Every path is relative, so the checkout may live in a folder whose name has spaces.
PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: book test lab bench lint

book: $(INSTALLED)
	$(BIN)/jupyter-book build . -W --keep-going --all

# xdist already fills the cores, so BLAS gets one thread in each worker.
test: $(INSTALLED)
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --dist loadfile \
		--doctest-modules --doctest-glob=README.md --nbval-lax --nbval-current-env \
		--nbval-cell-timeout=86400 $(wildcard book/*.ipynb) tests gpcore README.md

lab: $(INSTALLED)
	$(BIN)/jupyter-lab book

bench: $(INSTALLED)
	@set -e; for script in benchmarks/[!_]*.py; do echo "$$script"; $(BIN)/python "$$script"; done

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/python -m mypy

$(INSTALLED): requirements.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@
