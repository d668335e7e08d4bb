"""Our reader of parameter files, against ROS's own parser."""

import pytest
import rclpy

from hrpose_core import SettingsError
from hrpose_core.configuration.files import PIPELINES, read_configuration


def block(*lines, key="/**"):
    return f"{key}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in lines)


def as_ros_reads(path):
    arguments = ["--ros-args", "--params-file", str(path)]
    node = rclpy.create_node("hrpose", cli_args=arguments, automatically_declare_parameters_from_overrides=True)
    values = {name: parameter.value for name, parameter in node.get_parameters_by_prefix("").items()}
    node.destroy_node()
    return {name: value for name, value in values.items() if name in path.read_text() or "." in name}


SCALARS = "y No OFF oN 010 0x1F 09 1e-3 .5 5. -3 1_000 12:30 2024-01-01 null ~ '7' ~/a.onnx"


@pytest.mark.parametrize(
    "text",
    [
        block("estimator: mppose", "min_score: 0.9") + block("preset: fast"),
        block("a: 1", "a: 2"),
        block("a: 1") + block("a: 2", key="hrpose") + block("a: 3", "b: 3"),
        block("a: 1") + block("a: 2", key="other"),
        block("front:", "  a: [1, 2]", "  b: [x, z]", "c: 1"),
        block(*(f"value{number}: {text}" for number, text in enumerate(SCALARS.split()))),
        "---\n" + block("a: 1") + "---\n" + block("b: 2"),
    ],
)
def test_both_read_the_same_values(ros, tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    ours = read_configuration(str(tmp_path / "mine.yaml"), PIPELINES)
    assert repr(sorted(ours.items())) == repr(sorted(as_ros_reads(tmp_path / "mine.yaml").items()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (block("estimator: mppose") + "  min_score: 0.9\n", r"min_score must be indented under .*line 4"),
        (block("estimator: mppose") + "min_score: 0.9\n", "min_score must be indented under"),
        (block("a: &one 1", "b: *one"), "no YAML aliases"),
        (block("a:", "b: 1"), "a value is missing"),
        (block("a: [[1], [2]]"), "plain values"),
    ],
)
def test_both_refuse_the_same_files(ros, tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        read_configuration(str(tmp_path / "mine.yaml"), PIPELINES)
    with pytest.raises(RuntimeError, match="params file"):
        as_ros_reads(tmp_path / "mine.yaml")
