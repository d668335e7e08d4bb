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
    if _is_stream(path):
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


def prepare_outputs(inputs: list[Path | str | None], outputs: list[Path | None]) -> None:
    """Makes the outputs' folders, and refuses before the work what could not or must not be written after it.

    A folder among the inputs stands for what it holds, but for JSON and CSV.
    """
    taken = [Path(path).expanduser().resolve() for path in inputs if path]
    for output in (path.resolve() for path in outputs if path):
        holder = output.parent if output.is_file() and output.suffix not in (".json", ".csv") else None
        if output in taken or holder in taken:
            raise InputError(f"{output} is an input or another output of this command, and would be overwritten")
        taken.append(output)
    for output in (path for path in outputs if path and not _is_stream(path)):
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=output.parent).close()
        except OSError as error:
            raise InputError(f"cannot write {output}: {error.strerror}") from error


def _is_stream(path: Path) -> bool:
    """/dev/null or a pipe, which must not be replaced."""
    return path.exists() and not path.is_file() and not path.is_dir()
