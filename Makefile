PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint .constraints.txt

.PHONY: strength verify verify-proofs verify-vectors verify-rtl verify-engines
.PHONY: run lab test lint docs pages check-pages site pdf dist clean check-functions check-kit check-kit-arm

# NumPy's failure is the expected outcome, and exit status 1 is how stdmm reports one.
run: .venv/base
	$(BIN)/stdmm run --target reference --class gemm-exact-binary64
	@echo
	$(BIN)/stdmm run --target numpy --class gemm-exact-binary64; test $$? = 1
	@echo
	$(BIN)/stdmm survey --target numpy --size small --format binary64 --format binary32 --format bfloat16
	@echo
	@echo "That was one class and a short survey. For the whole of each:"
	@echo "  $(BIN)/stdmm run --target numpy"
	@echo "  $(BIN)/stdmm survey --target numpy --html survey.html"

# For a machine with a GPU. It installs nothing, so it takes the packages that PYTHON has.
lab:
	PYTHONPATH="$(CURDIR)/reference:$(CURDIR)/conformance$${PYTHONPATH:+:$$PYTHONPATH}" \
		$(PYTHON) -m stdmm_conformance.lab $(LAB)

# Each worker keeps to one thread, so that two of them do not fight over the cores.
test: .venv/all
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --dist worksteal

lint: .venv/all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The checks that are too long to be tests. Each is a target, so that make can run them side by side.
verify: verify-proofs verify-vectors verify-rtl verify-engines

verify-proofs: .venv/all
	$(BIN)/stdmm prove
	$(BIN)/python -m stdmm_proofs.measure --sample 40 --seed 1

verify-vectors: .venv/all
	$(BIN)/python -m stdmm_conformance.generators --check
	$(BIN)/stdmm mutants

verify-rtl: .venv/all
	$(BIN)/stdmm run --target rtl --class unit-16 --class unit-8 --class unit-mx --suite 1.0

verify-engines: .venv/all
	$(BIN)/stdmm run --target fast
	STDMM_EFFORT=10 $(BIN)/pytest -q conformance/tests/harness/test_c_harness.py -k suite_by_pipe
	$(BIN)/stdmm run --target stdmm-torch --level smoke

# How strong the suite is. It takes too long for CI.
strength: .venv/all
	$(BIN)/stdmm bins
	$(BIN)/stdmm run --target rtl --class unit-16 --class unit-8 --class unit-mx
	$(BIN)/stdmm stuck
	$(BIN)/stdmm stuck --structure ripple unit-8 unit-mx

# Too long for CI: libstdmm on the whole suite under qemu, and on ten times the random models.
check-kit: check-kit-arm
	STDMM_EFFORT=10 $(BIN)/pytest reference/c conformance/tests/kit/test_block.py

# Too long for CI: every input of the functions of one operand, against MPFR.
check-functions: .venv/all
	$(BIN)/python reference/sweeps/every_input.py narrow
	$(BIN)/python reference/sweeps/every_input.py binary32

check-kit-arm: .venv/all
	rm -rf build/arm
	$(BIN)/stdmm export build/arm
	cd build/arm && aarch64-linux-gnu-gcc -std=c99 -O2 -static -o device harness/harness.c \
		harness/standard/*.c && qemu-aarch64 ./device < cases.txt > ../arm-results.txt
	$(BIN)/stdmm check build/arm build/arm-results.txt

docs: check-pages site pdf

# The generated parts of the Markdown are committed, so that it can be read without a build.
pages: .venv/docs
	$(BIN)/python -m spec._regions

check-pages: .venv/docs
	$(BIN)/python -m spec._regions --check

site: .venv/docs
	$(BIN)/sphinx-build -q -W --keep-going -c docs . build/site

# latexmk exits with 0 on a warning, so its log is read too.
pdf: .venv/docs
	@.ci/packages --check pdf
	$(BIN)/sphinx-build -q -W --keep-going -b latex -c docs . build/latex
	latexmk -pdf -cd -silent -halt-on-error build/latex/stdmm-*.tex
	! grep -E 'Warning|Missing character|Overfull' build/latex/stdmm-*.log
	grep -q '(2 pages' build/latex/stdmm-brief.log
	cp build/latex/stdmm-*.pdf build/

dist: pdf
	rm -rf dist build/stdmm-vendor-bundle build/stdmm-kit
	$(PIP) --editable '.[rtl]'
	$(BIN)/python -m build --wheel
	cp build/stdmm-*.pdf dist/
	mkdir build/stdmm-vendor-bundle
	$(BIN)/stdmm export build/stdmm-vendor-bundle/hex --form hex
	$(BIN)/stdmm export build/stdmm-vendor-bundle/memh --form memh --class unit-16,unit-8,unit-mx,unit-nvfp4
	cp -R conformance/harness build/stdmm-standard.pdf LICENSE build/stdmm-vendor-bundle/
	cp -R build/stdmm-vendor-bundle/hex/harness/standard build/stdmm-vendor-bundle/harness/c/
	cp -R conformance/stdmm_conformance/suite/data build/stdmm-vendor-bundle/vectors
	gunzip build/stdmm-vendor-bundle/vectors/*/*.gz
	$(BIN)/python -c "import pathlib, stdmm_conformance.operations as o; \
		o.documents.write_schemas(pathlib.Path('build/stdmm-vendor-bundle/schemas'))"
	tar -C build -czf dist/stdmm-vendor-bundle.tar.gz stdmm-vendor-bundle
	$(BIN)/stdmm kit build/stdmm-kit --class unit-16,unit-8,unit-mx,unit-nvfp4
	cp LICENSE build/stdmm-kit/
	tar -C build -czf dist/stdmm-kit.tar.gz stdmm-kit

clean:
	rm -rf build dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/docs: pyproject.toml | $(BIN)/python
	$(PIP) --editable '.[docs,proofs]' build
	touch $@ .venv/base

.venv/all: pyproject.toml .constraints.txt | $(BIN)/python
	$(PIP) --editable '.[dev,docs,jax,onnxruntime,proofs,rtl,torch]'
	touch $@ .venv/docs .venv/base
