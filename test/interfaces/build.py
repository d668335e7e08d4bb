"""Compiles the message packages of definitions.yaml against the ROS wheels, for the tests.

Usage: python test/interfaces/build.py PREFIX
"""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import yaml

MANIFEST = """<package format="3">
  <name>{name}</name><version>0.0.0</version><description>For tests</description><license>Apache-2.0</license>
  <maintainer email="maintainers@hrpose.invalid">The hrpose project</maintainer>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>"""
PROJECT = """cmake_minimum_required(VERSION 3.20)
project({name})
foreach(package ament_cmake rosidl_default_generators {dependencies})
  find_package(${{package}} REQUIRED)
endforeach()
# Python needs the C libraries only, and the C++ ones take longer to compile.
list(FILTER AMENT_EXTENSIONS_rosidl_generate_idl_interfaces EXCLUDE REGEX "_cpp")
rosidl_generate_interfaces({name} {files} DEPENDENCIES {dependencies})
ament_package()"""


def mend_include_folders():
    """The wheels name the Python and numpy headers of the machine that built them."""
    for export in Path(sys.prefix).glob("share/*/cmake/*generator_pyExport.cmake"):
        text = re.sub(r'/[^;"]*/numpy/_?core/include', np.get_include(), export.read_text())
        export.write_text(re.sub(r'/[^;"]*/include/python3\.\d+', sysconfig.get_paths()["include"], text))


def build(name, messages, prefix):
    used = " ".join(field for fields in messages.values() for field in fields)
    dependencies = " ".join(sorted(set(re.findall(r"(\w+)/", used))))
    environment = os.environ | {"AMENT_PREFIX_PATH": sys.prefix, "CMAKE_PREFIX_PATH": sys.prefix}
    options = [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    options.append("-DPYTHON_INSTALL_DIR=python")
    cmake = Path(sys.executable).with_name("cmake")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "msg").mkdir()
        for message, fields in messages.items():
            Path(folder, "msg", f"{message}.msg").write_text("\n".join(fields))
        files = " ".join(f"msg/{message}.msg" for message in messages)
        Path(folder, "package.xml").write_text(MANIFEST.format(name=name))
        Path(folder, "CMakeLists.txt").write_text(PROJECT.format(name=name, dependencies=dependencies, files=files))
        for step in (["-B", "build", *options], ["--build", "build", "--target", "install"]):
            subprocess.run([cmake, *step], cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)


if __name__ == "__main__":
    mend_include_folders()
    packages = yaml.safe_load(Path(__file__).with_name("definitions.yaml").read_text())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda package: build(*package, Path(sys.argv[1]).resolve()), packages.items()))
