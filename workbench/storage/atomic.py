"""Writing a file so that a failure leaves the old one as it was."""

import os
import shutil
import uuid
from pathlib import Path

from workbench.errors import InputError


def as_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the path of the file to write; got {type(path).__name__}.")
    return Path(path).expanduser()


def write_atomically(path: str | os.PathLike[str], content: bytes) -> Path:
    """Write beside the target, flush to the disk, and only then take its place."""
    target = as_path(path)
    real = target.resolve()
    draft = real.parent / f".{uuid.uuid4().hex}.part"
    try:
        if real.exists() and not real.is_file():
            raise InputError(f"Cannot write {target}: it is not an ordinary file. Give a file's name.")
        if real.exists() and not os.access(real, os.W_OK):  # a rename would get past its protection
            raise InputError(f"Cannot write {target}: it is read-only. Give another name.")
        try:
            with draft.open("xb") as file:
                if real.exists():
                    shutil.copymode(real, draft)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {target}: {error.strerror}. Choose another place.") from error
    return target
