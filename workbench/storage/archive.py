"""The container of the saved format: a zip of one JSON document and its arrays. See docs/saving.md."""

import io
import json
import os
import zipfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from workbench.errors import InputError

FORMAT, VERSION = "attractor-workbench", 1
INDEX = "workbench.json"
MAX_BYTES = 4_000_000_000
_ARRAY = "$array"


def pack(document: dict[str, Any]) -> bytes:
    """A document of plain values and arrays as bytes. The same document always gives the same bytes."""
    arrays: dict[int, tuple[str, np.ndarray]] = {}

    def refer(array: Any) -> Any:
        if isinstance(array, np.generic):
            return array.item()
        if not isinstance(array, np.ndarray):
            raise TypeError(f"{type(array).__name__} cannot be saved")
        return {_ARRAY: arrays.setdefault(id(array), (f"arrays/{len(arrays)}.npy", array))[0]}

    header = {"format": FORMAT, "version": VERSION, "release": version("attractor-workbench")}
    index = json.dumps(header | document, default=refer, allow_nan=False, indent=1)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(INDEX), index, zipfile.ZIP_DEFLATED)
        for name, array in arrays.values():  # stored as they are, since measurements hardly compress
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=array.nbytes > 2**30) as file:
                np.save(file, array, allow_pickle=False)
    return content.getvalue()


def is_saved(content: bytes) -> bool:
    """Whether these bytes begin as `pack` begins them, even if the rest is lost."""
    return content[:2] == b"PK" and content[30 : 30 + len(INDEX)] == INDEX.encode()


def is_saved_file(path: str | os.PathLike[str]) -> bool:
    file = Path(path).expanduser()
    if not (file.is_file() and os.access(file, os.R_OK)):
        return False
    with file.open("rb") as start:
        return is_saved(start.read(64))


def unpack(content: bytes) -> dict[str, Any]:
    """The document with its arrays in place. Every part is checked against its CRC."""
    if not is_saved(content) and not _holds_index(content):
        raise InputError("It is not a saved model or workspace. Measurements are opened with wb.load.")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise InputError(f"It unpacks to over {MAX_BYTES / 1e9:g} GB, which is the limit.")
        index = archive.read(INDEX)
        _check_version(json.loads(index))
        arrays: dict[str, np.ndarray] = {}

        def resolve(entry: dict[str, Any]) -> Any:
            if list(entry) != [_ARRAY]:
                return entry
            if (name := entry[_ARRAY]) not in arrays:
                arrays[name] = np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            return arrays[name]

        return json.loads(index, object_hook=resolve)


def _holds_index(content: bytes) -> bool:
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return False
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return INDEX in archive.namelist()


def _check_version(document: dict[str, Any]) -> None:
    if document["format"] != FORMAT or document["version"] < 1:
        raise ValueError("its header is wrong")
    if document["version"] > VERSION:
        raise InputError(
            f"It was saved by a newer release ({document.get('release')}) in format "
            f"{document['version']}, and "
            f"this one reads up to format {VERSION}. Upgrade attractor-workbench to open it."
        )
