"""MATLAB files as plain Python: a struct is a dict, and a cell or struct array a list."""

import io
import math
from typing import Any

import numpy as np

from workbench.data.readers.variables import Unreadable, check_size

_OBJECT = Unreadable("a MATLAB object such as a table. Save it with writetable, or its columns as arrays")


def read_matlab(content: bytes) -> dict[str, Any]:
    """Versions 4 to 7.2."""
    import scipy.io

    check_size(sum(math.prod(shape) for _, shape, _ in scipy.io.whosmat(io.BytesIO(content))))
    found = scipy.io.loadmat(io.BytesIO(content))
    return {name: _plain(value) for name, value in found.items() if not name.startswith("__")}


def _plain(value: Any) -> Any:
    if type(value).__name__ in ("MatlabOpaque", "MatlabObject", "MatlabFunction"):
        return _OBJECT
    if not isinstance(value, np.ndarray):
        return Unreadable("a sparse matrix. Save it after full()")
    if value.dtype.names:
        structs = [{name: _plain(item[name]) for name in value.dtype.names} for item in value.ravel("F")]
        return structs[0] if len(structs) == 1 else structs
    if value.dtype.kind == "O":
        return [_plain(item) for item in value.ravel("F")]
    if value.dtype.kind == "U":
        return value.item() if value.size == 1 else [text.strip() for text in value.ravel().tolist()]
    return value


def read_hdf5(content: bytes) -> dict[str, Any]:
    """Version 7.3, which is HDF5 with the axes reversed, and plain HDF5."""
    import h5py

    held = 0

    def plain(node: Any) -> Any:
        nonlocal held
        kind = node.attrs.get("MATLAB_class", b"")
        if "MATLAB_object_decode" in node.attrs or "MATLAB_sparse" in node.attrs:
            return _OBJECT
        if isinstance(node, h5py.Group):
            # Links, and data stored outside, would reach into other files.
            names = [n for n in node if n[0] != "#" and isinstance(node.get(n, getlink=True), h5py.HardLink)]
            fields = {name: plain(node[name]) for name in names}
            if kind == b"struct" and names and all("MATLAB_class" not in node[name].attrs for name in names):
                return [
                    dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)
                ]
            return fields
        if node.attrs.get("MATLAB_empty") or node.external or node.is_virtual:
            return np.empty(0)
        held += node.size
        check_size(held)
        if h5py.check_ref_dtype(node.dtype):
            return [plain(node.file[reference]) for reference in node[()].ravel()]
        if kind == b"char":
            return "".join(map(chr, node[()].ravel()))
        values = np.asarray(node[()])
        if values.dtype.names == ("real", "imag"):
            values = values["real"] + 1j * values["imag"]
        return values.T if kind else values

    with h5py.File(io.BytesIO(content)) as file:
        return plain(file)
