# Each target first sets up .venv, if it is missing or its requirements changed.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: setup demo test

setup: .venv/installed

.venv/installed: pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint envs/constraints.txt --editable '.[pose,sleap,video,workflow,dev]'
	touch $@

demo: setup
	.venv/bin/snakemake --cores all --configfile configs/demo.yaml --quiet rules host
	@cat results/demo/tables/smc-nca-V.md
	@echo
	@echo "These scores come from simulated data and a narrow network: they mean nothing about real data."
	@echo "All tables are in results/demo/tables, and the figures in results/demo/figures."

test: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
