import keyword

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.data.names import identifiers

T = np.arange(5.0)
X = np.arange(10.0).reshape(5, 2)


def test_runs_are_stacked():
    data = wb.Dataset([T, T[:3]], [X, X[:3]], u=[T, T[:3]])
    assert data.runs == (slice(0, 5), slice(5, 8))
    assert (data.x.shape, data.u.shape, data.names, data.input_names) == ((8, 2), (8, 1), ("x", "y"), ("u",))


def test_a_dataset_is_immutable_and_keeps_its_own_copy():
    x = X.copy()
    data = wb.Dataset(T, x)
    x[0] = 99
    assert data.x[0, 0] == 0
    with pytest.raises(ValueError, match="read-only"):
        data.x[0] = 1
    with pytest.raises(AttributeError):
        data.names = ("a", "b")


def test_labels_become_identifiers_and_keep_their_units():
    data = wb.Dataset(T, X, names=["angle (rad)", "2nd rate [m/s]"])
    assert (data.names, data.units) == (("angle", "x2nd_rate"), ("rad", "m/s"))
    assert data.select("x2nd_rate").labels == ("2nd rate [m/s]",)


def test_selecting_keeps_names_that_were_told_apart():
    data = wb.Dataset(T, X, names=["a (m)", "a (s)"])
    chosen = data.select("a_2")
    assert (chosen.names, chosen.units) == (("a_2",), ("s",))


@given(st.lists(st.text(max_size=8), max_size=5))
def test_any_labels_give_distinct_stable_identifiers(labels):
    names = identifiers(labels)
    assert len(set(names)) == len(labels)
    assert all(name.isidentifier() and not keyword.iskeyword(name) and name != "t" for name in names)
    assert identifiers(names) == names


def test_masked_values_are_missing():
    assert np.isnan(wb.Dataset(T, np.ma.masked_equal(X, 3)).x[1, 1])


def test_replace_crops_and_splits():
    data = wb.Dataset(T, X).replace(runs=[slice(0, 2), slice(3, 5)])
    assert data.t.tolist() == [0, 1, 3, 4]
    assert len(data.runs) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"t": [0, 1, 1, 2, 3], "x": X}, r"t\[2\] = 1 follows 1"),
        ({"t": [0, 1, np.nan, 3, 4], "x": X}, r"t\[2\] is not a finite"),
        ({"t": T, "x": X.T}, "Transpose"),
        ({"t": T, "x": X + 1j}, "real numbers"),
        ({"t": T, "x": [["a"]] * 5}, "real numbers"),
        ({"t": T, "x": np.where(X == 3, np.inf, X)}, "row 1, column 1"),
        ({"t": T, "x": X, "names": ["x"]}, "each of the 2 columns"),
        ({"t": T, "x": X, "dx": T}, "shape of x"),
        ({"t": [T, T], "x": [X]}, "list of 2 arrays"),
        ({"t": [], "x": []}, "array of times"),
    ],
)
def test_bad_arrays_are_named(arguments, message):
    with pytest.raises(wb.InputError, match=message):
        wb.Dataset(**arguments)


def test_replace_does_not_cut_a_longer_array_short():
    data = wb.Dataset([0, 1, 2], [3, 1, 2])
    with pytest.raises(wb.InputError, match="x must have the record's 3 rows; got 5"):
        data.replace(x=np.ones((5, 1)))
