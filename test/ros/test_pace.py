"""`max_rate`, and what the diagnostics make of dropped frames."""

import logging

import numpy as np
import pytest

from hrpose_ros.diagnostics import Health
from hrpose_ros.rate_limit import RateLimit


@pytest.mark.parametrize(("max_rate", "admitted"), [(0, 300), (5, 50), (20, 200), (29, 290), (30, 300), (60, 300)])
def test_a_camera_of_30_hz_is_thinned_to_max_rate(max_rate, admitted):
    limit, arrivals = RateLimit(), np.arange(300) / 30 + np.random.default_rng(0).uniform(0, 0.004, 300)
    assert sum(limit.admits(now, max_rate) for now in arrivals) == pytest.approx(admitted, abs=2)


@pytest.mark.parametrize(("lost", "message"), [("dropped_another", "overload: 6 of 9 frames"), ("skipped", "running")])
def test_dropping_most_frames_is_a_warning_and_skipping_them_is_not(lost, message):
    health = Health(logging.getLogger(), "")
    for second in range(2):
        for frame in range(9):
            health.received(frame, **{lost: frame % 3 > 0})
        health.processed({"latency_ms": 50, "result_age_ms": 1e12}, second)
        status = health.report("", {"topic": ""}, str)
    assert status.message.startswith(message)


@pytest.mark.parametrize("at_random", [False, True])
def test_images_count_as_lost_only_if_they_come_unevenly(monkeypatch, at_random):
    monkeypatch.setattr("hrpose_ros.diagnostics.SILENCE_SECONDS", -1)
    health, rng = Health(logging.getLogger(), ""), np.random.default_rng(0)
    for frame in range(90):
        health.count("camera_info")
        if rng.random() < 1 / 3 if at_random else frame % 3 == 0:
            health.received(frame / 30 + rng.normal(0, 0.002))
    assert health.images_are_lost() == at_random
