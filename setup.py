from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

PACKAGE = "hrpose_ros"
HERE = Path(__file__).resolve().parent  # colcon's --symlink-install runs a link to this file


def requirements(file: str) -> list[str]:
    return [line for line in (HERE / file).read_text().splitlines() if not line.startswith("#")]


setup(
    name=PACKAGE,
    version=ElementTree.parse(HERE / "package.xml").findtext("version"),
    description="Real-time human pose estimation in 1080p to 4K camera streams, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(str(HERE), include=["hrpose_*"]),
    package_data={"hrpose_core": ["py.typed", "configs/*/*.yaml"], "hrpose_core.weights": ["*.safetensors"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"share/{PACKAGE}/launch", glob("launch/*.launch.py")),
        (f"share/{PACKAGE}/config", glob("config/*")),
        (f"share/{PACKAGE}/demo", glob("demo/park.*")),
    ],
    install_requires=[*requirements("requirements.txt"), "opencv-python-headless>=4.5.4"],
    extras_require={"train": requirements("requirements-train.txt"), "test": ["pytest"]},
    entry_points={
        "console_scripts": [
            f"hrpose = {PACKAGE}.cli:main",
            f"pose_node = {PACKAGE}.node:main",
            f"replay_node = {PACKAGE}.replay:main",
        ]
    },
)
