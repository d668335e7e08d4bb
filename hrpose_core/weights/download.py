"""Fetches weights that may not ship with the package. Only `hrpose download` calls this."""

from __future__ import annotations

import hashlib
import http.client
import urllib.request
from collections.abc import Mapping
from pathlib import Path

from hrpose_core.errors import WeightsError
from hrpose_core.support.files import write_atomically

LARGEST_FILE = 64 * 2**20
TIMEOUT_SECONDS = 30


def download(url: str, digests: Mapping[str, str], folder: Path) -> None:
    """Put each named file of the folder at `url` into `folder`, unless it is there with the right SHA-256."""
    for name, digest in digests.items():
        target, source = folder / name, f"{url.rstrip('/')}/{name}"
        if target.is_file() and hashlib.sha256(target.read_bytes()).hexdigest() == digest:
            continue
        try:
            with urllib.request.urlopen(source, timeout=TIMEOUT_SECONDS) as response:
                content = response.read(LARGEST_FILE)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise WeightsError(f"cannot download {source}: {error}") from error
        if hashlib.sha256(content).hexdigest() != digest:
            raise WeightsError(f"{source} does not have the expected SHA-256, and was not kept")
        write_atomically(target, content)
