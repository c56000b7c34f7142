BIN = .venv/bin

.PHONY: demo test lint docs

demo: .venv/installed
	$(BIN)/mesa-gabm reddit --hours 8 --set signals=features --set feed_length=3 --set max_tokens=48 \
		--out runs/demo-$$(date +%Y%m%d-%H%M%S)

test: .venv/installed
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning --conf-dir docs . build/manual
	@echo "Open build/manual/docs/index.html"

.venv/installed: pyproject.toml constraints.txt
	python3 -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
