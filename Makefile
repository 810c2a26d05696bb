# Each target first sets up .venv, if it is missing or its requirements changed.
PYTHON ?= python$(shell cat .python-version)
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# Another build of torch, such as cpu, or cu126 for an older card. `boutline doctor` names the right one.
# It comes in the latest release that has it.
TORCH ?=

.PHONY: setup demo review-demo test lint pytest gpu

setup: .venv/installed
ifdef TORCH
	.venv/bin/pip uninstall --quiet --yes torch
	.venv/bin/pip install --quiet torch --index-url https://download.pytorch.org/whl/$(TORCH)
endif

.venv/installed: pyproject.toml envs/constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	.venv/bin/pip install --quiet --constraint envs/constraints.txt --editable '.[pose,sleap,video,review,workflow,dev]'
	touch $@

demo: setup
	.venv/bin/snakemake --cores all --configfile configs/demo.yaml --quiet rules host
	@cat results/demo/tables/smc-nca-V.md
	@echo
	@echo "These scores come from simulated data and a narrow network: they mean nothing about real data."
	@echo "All tables are in results/demo/tables, and the figures in results/demo/figures."

review-demo: setup
	.venv/bin/python -m boutline.review.demo results/demo/simulated-pairs
	.venv/bin/boutline review results/demo/simulated-pairs

test: lint pytest

lint: setup
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

pytest: setup
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# It installs nothing, and runs the source tree with whichever Python has torch, so a node needs no network.
gpu: export PYTHONPATH := src
gpu:
	$(PYTHON) -m boutline doctor --device cuda
	$(PYTHON) -m pytest -m gpu tests/test_gpu.py
	$(PYTHON) -m boutline bench --device cuda pretrain-gtea pretrain-50salads pretrain-breakfast \
		classify-gtea supervised-gtea icc-pretrain-gtea fixmatch-gtea uboco-step boutline-gtea smc-nca-gtea
	$(PYTHON) -m boutline bench --device cuda pretrain-gtea --profile
