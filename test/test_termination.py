import os
import signal
import subprocess
import sys
import time

import pytest

from support import CLIP


def as_in_a_terminal():
    os.setsid()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job ignores it


@pytest.mark.parametrize(("number", "send"), [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg)])
@pytest.mark.parametrize("command", ["run --out poses.json --render drawn.mp4", "bench --out . --write-bag bag"])
def test_an_interrupted_command_leaves_no_file_and_no_process(tmp_path, command, number, send):
    slowly = ["--estimator", "mppose", "--preset", "accurate", "--no-tracking"]
    arguments = [sys.executable, "-m", "hrpose_ros.cli", *command.split(), CLIP, *slowly]
    process = subprocess.Popen(arguments, cwd=tmp_path, preexec_fn=as_in_a_terminal, stderr=subprocess.PIPE)
    while not any(tmp_path.glob(".draft-*/*")):
        assert process.poll() is None
        time.sleep(0.05)

    send(process.pid, number)

    assert b"Traceback" not in process.communicate(timeout=60)[1]  # which also waits for children to close the pipe
    assert process.returncode == 128 + number
    assert not list(tmp_path.iterdir())
