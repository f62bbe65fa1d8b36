"""Column labels as identifiers that are safe in a formula or in code."""

import keyword
import re
import unicodedata
from collections.abc import Iterable

TIME = "t"
_UNIT = re.compile(r"(?P<title>.+?)\s*[(\[](?P<unit>.*)[)\]]", re.DOTALL)


def split_unit(label: str) -> tuple[str, str]:
    """`angle (rad)` gives ("angle", "rad"); a label with no unit gives an empty one."""
    match = _UNIT.fullmatch(label.strip())
    return (match["title"], match["unit"].strip()) if match else (label.strip(), "")


def identifiers(labels: Iterable[str]) -> tuple[str, ...]:
    """One distinct identifier for each label. None is a Python keyword or the name of time."""
    names: list[str] = []
    for label in labels:
        # Python reads identifiers in this normal form, so typed terms will match.
        title = unicodedata.normalize("NFKC", split_unit(label)[0])
        stem = "_".join("".join(c if f"a{c}".isidentifier() else " " for c in title).split()).strip("_")
        if not stem.isidentifier():
            stem = f"x{stem}"
        if keyword.iskeyword(stem) or stem == TIME:
            stem += "_"
        name, copy = stem, 1
        while name in names:
            copy += 1
            name = f"{stem}_{copy}"
        names.append(name)
    return tuple(names)
