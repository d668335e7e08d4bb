"""Writing files so that a kill or a full disk never leaves half of one."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from hrpose_core.errors import InputError


@contextlib.contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Write the file or folder that this yields; it becomes `path` only if the block ends well."""
    if path.exists() and not path.is_file() and not path.is_dir():  # /dev/null or a pipe must not be replaced
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)


def write_atomically(path: Path, content: bytes | str) -> None:
    with drafting(path) as draft, draft.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        if draft != path:
            os.fsync(file.fileno())


def refuse_overwriting(inputs: list[Path | str | None], outputs: list[Path | None]) -> None:
    """Before the work, not after it. A folder among the inputs stands for what it holds, but for JSON."""
    taken = [Path(path).expanduser().resolve() for path in inputs if path]
    for output in (path.resolve() for path in outputs if path):
        holder = output.parent if output.is_file() and output.suffix != ".json" else None
        if output in taken or holder in taken:
            raise InputError(f"{output} is an input or another output of this command, and would be overwritten")
        taken.append(output)
