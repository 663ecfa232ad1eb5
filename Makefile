# Everything installs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: picture demo test lint bench

demo: .venv/.has-xarray
	$(BIN)/likelymap demo -o demo --overwrite

# The README's picture. It needs Chromium, which has no sandbox for root.
picture: demo
	chromium --headless $(if $(filter 0,$(shell id -u)),--no-sandbox) --disable-background-networking \
		--hide-scrollbars --virtual-time-budget=5000 --window-size=900,1245 \
		--screenshot=docs/demo.png demo/report.html
	$(BIN)/python -c "from PIL import Image; \
		Image.open('docs/demo.png').convert('RGB').quantize(128, Image.Quantize.FASTOCTREE).save('docs/demo.png', optimize=True)"

test: .venv/.has-test
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.has-%: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
