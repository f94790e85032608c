# Every path is relative, so the project may live in a folder whose name has a space.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/ready

.PHONY: book test test-core test-site test-wheel test-newest lint lab assignments grade reproduce bench clean

# A .venv of a Python that cannot run the book is made anew. Any other is kept.
$(READY): requirements.txt pyproject.toml
	@$(BIN)/python .ci/check_python.py 2>/dev/null || \
		{ $(PYTHON) .ci/check_python.py && $(PYTHON) -m venv --clear --without-pip .venv; }
	$(BIN)/python -m ensurepip >/dev/null
	$(BIN)/python -m pip install --quiet -r requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps -e .
	touch $@

# Notebooks are run by a kernel that is looked up on the PATH.
book lab test grade: export PATH := $(CURDIR)/$(BIN):$(PATH)

# From a clean slate, so that an edit in src/ cannot leave old numbers in a green build.
book: $(READY) assignments
	rm -rf _build/html _build/.doctrees _build/jupyter_execute
	$(BIN)/jupyter-book build . -nW --keep-going --all
	$(BIN)/python -m assignments slides
	@echo "Open _build/html/index.html"

# Opens the reader's own copies of the chapters. Neither this nor `clean` touches an edited one.
# book/lab/ has JupyterLab draw every cell at once: Run All skips the numbers of one not yet drawn.
lab: $(READY)
	$(BIN)/python book/_ext/fill_workbook.py
	$(BIN)/python -m jupyterlab --ServerApp.root_dir=workbook --LabApp.app_settings_dir=book/lab \
		--LabApp.default_url=/lab/tree/01-problem.ipynb

test: $(READY)
	$(BIN)/python -m pytest -n 2 --ignore=tests/site

# The core and the engine alone, for a quick check.
test-core: $(READY)
	$(BIN)/python -m pytest -n 2 tests/core tests/test_plain.py tests/models/test_proofs.py \
		--ignore=tests/core/test_explainer.py

# After `make book`. Needs Chromium on the PATH.
test-site: $(READY)
	$(BIN)/python -m pytest -n 2 tests/site

test-wheel: $(READY)
	$(BIN)/python .ci/check_wheel.py

# The lock differs by Python, so see that the newest one can at least import every test.
test-newest:
	$(PYTHON) .ci/collect_on_newest.py

lint: $(READY)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

reproduce: $(READY)
	$(BIN)/python -m resp.paper

bench: $(READY)
	$(BIN)/python bench/run.py

assignments: $(READY)
	$(BIN)/python -m assignments release

# make exports SUBMISSIONS, so that the shell can quote it. OPTIONS="--help" lists the rest.
grade: $(READY)
	$(BIN)/python -m assignments grade "$$SUBMISSIONS" $(OPTIONS)

clean:
	rm -rf _build dist
