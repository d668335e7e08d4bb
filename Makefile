PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
READY := .venv/ready

.PHONY: demo test venv

demo: $(READY)
	$(BIN)/python demo/demo.py $(SETTINGS)

test: $(READY)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy
	$(BIN)/python -m pytest

venv: $(READY)

$(READY): setup.py $(wildcard requirements*.txt)
ifdef ROS_DISTRO
	$(PYTHON) -m venv --system-site-packages .venv
	@# Hold the robot's own numpy, OpenCV and torch at their versions.
	$(PIP) list --format=freeze | sed -nE '/^(numpy|torch|opencv[a-z_-]*)==/p' > .venv/held.txt
	$(PIP) install --quiet -c .venv/held.txt -r requirements.txt -r requirements-test.txt
else
	$(PYTHON) -m venv .venv
	$(PIP) install --quiet -r requirements-without-ros.txt -r requirements.txt -r requirements-test.txt
endif
	$(PIP) install --quiet --no-deps --use-pep517 --editable .
	touch .venv/COLCON_IGNORE $@
