import contextlib
import re
from dataclasses import asdict

import pytest

from hrpose_core import SettingsError
from hrpose_core.configuration.files import PIPELINES, names_in, node_parameters, read_configuration
from hrpose_core.depth.settings import DepthSettings
from hrpose_core.settings import PRESETS, Settings
from hrpose_core.training.recipe import Recipe, Running
from hrpose_ros.cli import main
from hrpose_ros.settings import NodeSettings, ReplaySettings

from support import ROOT


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"preset": "quick"}, "preset must be one of fast, balanced, accurate"),
        ({"min_score": 1.5}, "min_score must be from 0.0 to 1.0"),
        ({"min_score": float("nan")}, "min_score must be from"),
        ({"glance_size": "big"}, "glance_size must be of type int"),
        ({"threads": True}, "threads must be of type int"),
        ({"glance_sise": 300}, "the nearest is 'glance_size'"),
        ({"engine": "openvino", "device": "cuda"}, "CPU only"),
        ({"estimator": "mppose", "regions": "single"}, "needs estimator openpose"),
        ({"estimator": "openpose", "flip_test": True}, "flip_test needs estimator mppose or onnx; openpose does not"),
        ({"regions": "single", "scout_weights": "a.safetensors"}, "scout_weights needs estimator mppose or onnx"),
        ({"channel_order": "bgr"}, "channel_order needs estimator onnx; mppose does not"),
    ],
)
def test_a_bad_setting_is_named(values, cause):
    with pytest.raises(SettingsError, match=cause):
        Settings.create(values)


def test_settings_are_taken_as_people_type_them(tmp_path):
    settings = Settings.create(
        {"device": "CUDA", "max_people": 5.0, "track_patience": "5", "weights": tmp_path / "a.ONNX"}
    )
    assert (settings.device, settings.estimator, settings.weights) == ("cuda", "onnx", str(tmp_path / "a.ONNX"))
    assert (repr(settings.max_people), repr(settings.track_patience)) == ("5", "5.0")
    assert DepthSettings(rectified=True).rectified == "true"


@pytest.mark.parametrize(
    ("key", "applies"),
    [
        ("/**", True),
        ("/robot/hrpose", True),
        ("/*/hrpose", True),
        ("/**/hrpose", True),
        ("hrpose", False),
        ("/*", False),
    ],
)
def test_a_parameter_file_without_a_section_for_the_node_is_refused(tmp_path, key, applies):
    (tmp_path / "mine.yaml").write_text(f"{key}:\n  ros__parameters:\n    preset: fast\n")
    with contextlib.nullcontext() if applies else pytest.raises(SettingsError, match="no section for /robot/hrpose"):
        assert node_parameters(tmp_path / "mine.yaml", "/robot/hrpose") == {"preset": "fast"}


def test_a_preset_fills_in_only_what_was_left_out():
    settings = Settings.create({"estimator": "mppose", "preset": "accurate", "flip_test": False, "min_score": 1})
    assert (settings.flip_test, settings.second_look, settings.min_score) == (False, True, 1.0)


@pytest.mark.parametrize(
    ("weights", "estimator"), [("a.onnx", "onnx"), ("a.pth", "openpose"), ("a.safetensors", "mppose")]
)
def test_the_weights_imply_their_estimator(weights, estimator):
    assert Settings.create({"weights": weights}).estimator == estimator


def test_the_papers_modes_keep_the_papers_sizes_in_any_preset():
    for preset in PRESETS["openpose"]:
        single, none = (Settings.create({"regions": regions, "preset": preset}) for regions in ("single", "none"))
        assert (single.glance_size, single.read_size, none.glance_size) == (360, 360, 368)


@pytest.mark.parametrize("name", [*names_in(PIPELINES), *map(str, sorted((ROOT / "config").glob("*.yaml")))])
def test_shipped_configurations_are_valid(name):
    values = read_configuration(name, PIPELINES)
    assert values
    assert set(values) <= {*Settings.names(), *NodeSettings.names()}
    Settings.pick(values)


def test_a_parameter_file_from_windows_with_other_nodes_gives_only_ours(tmp_path):
    text = (
        "driver:\n  ros__parameters:\n    preset: other\nrobot:\n  hrpose:\n    ros__parameters:\n      preset: fast\n"
    )
    (tmp_path / "robot.yaml").write_text(text.replace("\n", "\r\n"), encoding="utf-8-sig")
    assert read_configuration(str(tmp_path / "robot.yaml"), PIPELINES) == {"preset": "fast"}


@pytest.mark.parametrize("group", [Settings, DepthSettings, NodeSettings, ReplaySettings, Recipe, Running])
def test_the_reference_lists_every_setting_as_it_is_declared(group):
    reference = (ROOT / "docs/settings.md").read_text()
    for item in group.describe():
        assert re.search(rf"`{item.name}`.*{re.escape(item.allowed)}.*{re.escape(item.help)}", reference), (
            "run docs/write_settings.py"
        )


@pytest.mark.parametrize("name", ["regions", "heat_threshold", "read_size", "person_size", "pixel_budget"])
def test_a_setting_of_openposes_selects_it_where_no_estimator_is_named(name):
    assert Settings.create({}).estimator == "mppose"
    assert Settings.create({name: getattr(Settings, name)}).estimator == "openpose"


@pytest.mark.parametrize("estimator", PRESETS)
@pytest.mark.parametrize("preset", PRESETS["mppose"])
def test_a_dump_of_all_settings_reads_back(estimator, preset):
    settings = Settings.create({"estimator": estimator, "preset": preset})
    assert Settings.create(asdict(settings)) == settings
    assert Settings.create(asdict(settings) | {"heatmap_origin": "centre"}).estimator == estimator  # an older default


def test_a_change_cannot_select_another_estimator(mppose):
    with pytest.raises(SettingsError, match="person_size needs"):
        mppose.change(person_size=100)


def test_help_shows_the_defaults(capsys):
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    text = " ".join(capsys.readouterr().out.split())
    assert "package.module:Class. (default: mppose)" in text
    assert f"(default: by estimator and preset; {Settings.create({}).glance_size} with theirs)" in text


def test_a_flat_file_may_repeat_a_value_by_an_alias(tmp_path):
    (tmp_path / "flat.yaml").write_text("max_people: &most 8\nreads_per_frame: *most\n")
    assert read_configuration(str(tmp_path / "flat.yaml"), PIPELINES) == {"max_people": 8, "reads_per_frame": 8}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a:\n- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)), "plain values"),
        ("a0: &a0 {b: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{b: *a{n}, c: *a{n}}}\n" for n in range(60)), "aliases"),
        ("a: " + "[" * 5000, "nested more than"),
        ("#" * 2**21, "larger than 1 MB"),
    ],
    ids=["lists", "blocks", "depth", "size"],
)
def test_a_file_that_would_grow_without_end_is_refused(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(SettingsError, match=cause):
        read_configuration(str(tmp_path / "mine.yaml"), PIPELINES)
