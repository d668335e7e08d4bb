import json
from html.parser import HTMLParser

import numpy as np
import yaml
from rosbags.highlevel import AnyReader

from hrpose_core.wire.clouds import read_keypoints
from hrpose_ros.cli import main

from support import bag_calibration, bag_image, write_bag


def test_offline_compares_configurations_and_names_stay_text(person, tmp_path, capsys):
    bag = write_bag(tmp_path / "<script>alert(1)<", {"/<b>cam": [bag_image(person, n) for n in range(4)]})
    odd = tmp_path / "<i>$x^$.yaml"
    odd.write_text("estimator: mppose\nmin_score: 1\n")
    assert main(["bench", str(bag), "--config", "mppose", str(odd), "--out", str(tmp_path / "out")]) == 0

    report = json.loads((tmp_path / "out/bench.json").read_text())
    assert [(run["frames"], run["dropped"], run["people"]) for run in report["runs"]] == [(4, 0, 1), (4, 0, 0)]
    run = report["runs"][0]
    assert 0 < run["latency_ms"]["p50"] <= run["latency_ms"]["p99"] <= max(run["latencies_ms"])
    assert np.isclose(sum(run["stage_ms"].values()), run["latency_ms"]["mean"])
    assert min(run["memory_mb"], run["cpu_percent"], len(report["hardware"]["processor"])) > 0
    tags, texts, page = [], [], HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, attributes: tags.append((tag, dict(attributes))), texts.append
    page.feed((tmp_path / "out/bench.html").read_text())
    assert {str(bag), str(odd), "/<b>cam"} <= set(texts)
    assert not {"script", "b", "i", "link"} & {tag for tag, _ in tags}
    assert [attributes["src"][:14] for tag, attributes in tags if tag == "img"] == ["data:image/png"]
    assert "p95" in capsys.readouterr().out


def test_results_go_to_a_bag_that_humble_can_read_and_are_the_same_each_time(person, tmp_path):
    topics = {
        "/cam/image": [bag_image(person, n) for n in range(3)],
        "/cam/camera_info": [bag_calibration((480, 480), 500)],
        "/depth/image": [bag_image(np.full((120, 120), 2000, np.uint16), n, "16UC1") for n in range(3)],
    }
    command = ["bench", str(write_bag(tmp_path / "bag", topics)), "--config", "mppose", "--out", str(tmp_path)]
    runs = []
    for name in ("first", "second"):
        assert main([*command, "--write-bag", str(tmp_path / name)]) == 0
        with AnyReader([tmp_path / name]) as reader:
            runs.append([data for _, _, data in reader.messages(reader.topics["/hrpose/keypoints"].connections)])
            last = reader.deserialize(runs[-1][-1], "sensor_msgs/msg/PointCloud2")
    assert runs[0] == runs[1]
    assert (len(runs[0]), last.header.frame_id, np.nanmax(read_keypoints(last)["z"])) == (3, "lens", 2)
    facts = yaml.safe_load((tmp_path / "first/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert facts["storage_identifier"] == "sqlite3"
    assert all(isinstance(t["topic_metadata"]["offered_qos_profiles"], str) for t in facts["topics_with_message_count"])
    assert main([*command, "--write-bag", str(tmp_path / "bag")]) == 1
