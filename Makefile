PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip
INSTALL := $(PIP) install --quiet --constraint .venv/held.txt
READY := .venv/ready
READY_TO_TEST := .venv/ready-to-test

.PHONY: demo lint pytest test venv

demo: $(READY)
	$(BIN)/python demo/demo.py $(SETTINGS)

lint: $(READY_TO_TEST)
	$(BIN)/python -m ruff check .
	$(BIN)/python -m ruff format --check .
	$(BIN)/python -m mypy

test: lint pytest

# Three processes keep two cores busy, since the tests of nodes spend time waiting.
pytest: $(READY_TO_TEST)
	$(WITH_INTERFACES) OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE $(BIN)/python -m pytest --numprocesses 3 --dist worksteal

venv: $(READY)

ifdef ROS_DISTRO
VENV_FLAGS := --system-site-packages
# rclpy is built for the system's Python, whatever .python-version tells pyenv.
export PYENV_VERSION ?= system
PLATFORM_REQUIREMENTS := requirements-with-ros.txt
# The robot's own builds, which pip must leave at their versions.
HELD := numpy|torch|opencv[a-z_-]*|onnxruntime[a-z_-]*
else
PLATFORM_REQUIREMENTS := requirements-without-ros.txt
# The optional message packages have no wheels, so the tests compile their own.
INTERFACES := $(CURDIR)/.venv/interfaces
WITH_INTERFACES := PYTHONPATH="$(INTERFACES)/python" LD_LIBRARY_PATH="$(INTERFACES)/lib"
pytest: .venv/interfaces/ready
endif

$(READY): setup.py $(PLATFORM_REQUIREMENTS) requirements.txt requirements-train.txt
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	$(PIP) list --format=freeze | sed -nE '/^($(HELD))==/p' > .venv/held.txt
	$(INSTALL) $(addprefix -r ,$(filter %.txt,$^))
	$(PIP) install --quiet --no-deps --use-pep517 --editable .
	touch .venv/COLCON_IGNORE $@

$(READY_TO_TEST): $(READY) requirements-test.txt
	$(INSTALL) -r requirements-test.txt
	@# PyPI's ONNX Runtime is for the CPU, and would hide a GPU build.
	$(BIN)/python -c "import onnxruntime" 2> /dev/null || $(INSTALL) onnxruntime
	touch $@

# The compiler's tools have an environment of their own, so that this can run while pip unpacks torch.
.venv/interfaces/ready: $(addprefix test/interfaces/,build.py definitions.yaml requirements.txt)
	$(PYTHON) -m venv $(@D)/tools
	$(@D)/tools/bin/python -m pip install --quiet -r test/interfaces/requirements.txt
	$(@D)/tools/bin/python test/interfaces/build.py $(@D)
	touch $@
