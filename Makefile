PYTHON ?= python3.15
BIN := .venv/bin

.PHONY: demo test docs test-install studies bench publish

demo: .venv/base.stamp
	$(BIN)/maxboot demo

test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

docs: .venv/dev.stamp
	$(BIN)/mkdocs build --strict

test-install: .venv/dev.stamp
	.ci/test-install $(BIN)/python

studies: .venv/dev.stamp .venv/peers.stamp
	QUICK=$(QUICK) $(BIN)/python -m studies $(ONLY)

bench: .venv/dev.stamp .venv/peers.stamp
	$(BIN)/python -m benchmarks $(ONLY)

publish: .venv/dev.stamp
	$(BIN)/python -m studies.publish

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# One pip call per peer, so that a failed install leaves the others; tables report it as skipped.
.venv/peers.stamp: benchmarks/peers.txt .venv/dev.stamp
	-grep -v '^#' $< | xargs -L 1 $(BIN)/pip install --quiet
	touch $@

.venv/%.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
