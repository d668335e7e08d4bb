"""What `make venv` asks of pip, against what robots have."""

import os
import subprocess

import pytest
from packaging.requirements import Requirement

from support import ROOT


@pytest.fixture(scope="module")
def asked_on_a_robot():
    recipe = subprocess.check_output(
        ["make", "--dry-run", "--always-make", "venv"], cwd=ROOT, env=os.environ | {"ROS_DISTRO": "humble"}, text=True
    )
    files = [word for word in recipe.split() if word.startswith("requirements")]
    lines = [line for file in files for line in (ROOT / file).read_text().splitlines() if not line.startswith("#")]
    return {requirement.name: requirement.specifier for requirement in map(Requirement, lines)}


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("torch", "2.5.0a0+872d972e41.nv24.08"),
        ("torch", "2.8.0a0+5228986c39.nv25.06"),
        ("torch", "2.8.0"),
        ("numpy", "1.21.5"),
        ("numpy", "1.26.4"),
    ],
)
def test_jetpacks_versions_are_accepted(asked_on_a_robot, name, version):
    assert asked_on_a_robot[name].contains(version, prereleases=True)


@pytest.mark.parametrize(("name", "version"), [("setuptools", "80.0"), ("packaging", "21.3")])
def test_versions_that_break_colcon_are_kept_out(asked_on_a_robot, name, version):
    assert not asked_on_a_robot[name].contains(version)


def test_a_robot_gets_no_test_tools_and_nothing_that_would_hide_its_own_builds(asked_on_a_robot):
    assert not [name for name in asked_on_a_robot if name.startswith(("onnxruntime", "opencv", "pytest", "mypy"))]
