import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import digamma
from sklearn.metrics import mutual_info_score

import workbench as wb
from workbench.methods.entropic import conditional_mutual_information as cmi
from workbench.methods.entropic import information
from workbench.methods.entropic import mutual_information as mi


def dense(x, y, z, k):
    """The published formulas, on whole distance matrices. With z = None this is I(x; y)."""
    tables = [np.reshape(v, (len(x), -1)) for v in (x, y, np.zeros(len(x)) if z is None else z)]
    dx, dy, dz = (cdist(table, table, "chebyshev") for table in tables)
    radius = np.sort(np.maximum(np.maximum(dx, dy), dz), axis=1)[:, [k]]
    xz, yz, in_z = (digamma((d < radius).sum(axis=1)) for d in (np.maximum(dx, dz), np.maximum(dy, dz), dz))
    return digamma(k) - np.mean(xz + yz - in_z)


def chain(samples, coupling=1.0, seed=0):
    """x and y both follow z, and I(x; y | z) = ln(1 + coupling²) / 2."""
    z, a, b = np.random.default_rng(seed).normal(size=(3, samples))
    return z + a, z + coupling * a + b, z


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(7, 200), st.integers(1, 6), st.sampled_from([0, 10_000]))
def test_the_scan_and_the_trees_match_the_dense_form(seed, samples, k, longest_scan):
    rng = np.random.default_rng(seed)
    x, y, z = rng.normal(size=(3, 3)) * 10 ** rng.uniform(-2, 2, (3, 1)) @ rng.standard_t(2, (3, samples))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(information, "LONGEST_SCAN", longest_scan)
        assert cmi(x, y, z, neighbours=k) == pytest.approx(dense(x, y, z, k), abs=1e-10)
        assert mi(x, y, neighbours=k) == pytest.approx(dense(x, y, None, k), abs=1e-10)


def test_vectors_match_the_dense_form():
    table = np.random.default_rng(0).normal(size=(300, 5)).cumsum(axis=1)
    x, y, z = table[:, :2], table[:, 2], table[:, 3:]
    assert cmi(x, y, z) == pytest.approx(dense(x, y, z, 2), abs=1e-10)
    assert mi(x, z) == pytest.approx(dense(x, z, None, 2), abs=1e-10)


@pytest.mark.parametrize("norm", ["max", "euclidean", "manhattan"])
@pytest.mark.parametrize("correlation", [0.0, 0.6, 0.95])
def test_mutual_information_of_gaussians(correlation, norm):
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 8_000).T
    assert mi(x, y, neighbours=4, norm=norm) == pytest.approx(-np.log(1 - correlation**2) / 2, abs=0.04)


@pytest.mark.parametrize("norm", ["max", "euclidean", "manhattan"])
@pytest.mark.parametrize("coupling", [0.0, 1.0, 2.0])
def test_conditional_information_of_gaussians(coupling, norm):
    found = cmi(*chain(8_000, coupling), neighbours=4, norm=norm)
    assert found == pytest.approx(np.log(1 + coupling**2) / 2, abs=0.04)


@pytest.mark.parametrize("quantum", [0.01, 0.05, 0.1, 0.2, 0.3])
def test_finely_quantised_gaussians_keep_their_information(quantum):
    x, y, z = (quantum * np.round(v / quantum) for v in chain(8_000))
    assert cmi(x, y, z) == pytest.approx(np.log(2) / 2, abs=0.04)
    assert mi(x, z) == pytest.approx(np.log(2) / 2, abs=0.04)


@pytest.mark.parametrize("estimator", ["neighbours", "histogram"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_discrete_values_give_their_entropy(estimator, offset):
    a, b = np.random.default_rng(0).integers(4, size=(2, 8_000))
    total = (a + b) % 4
    assert mi(a + offset, a, estimator=estimator) == pytest.approx(np.log(4), abs=0.04)
    assert mi(a + offset, total, estimator=estimator) == pytest.approx(0, abs=0.04)
    assert cmi(a + offset, total, b, estimator=estimator) == pytest.approx(np.log(4), abs=0.04)


def test_a_clipped_variable_holds_the_information_of_its_sign():
    x = np.random.default_rng(0).normal(size=8_000)
    assert mi(x, x > 0) == pytest.approx(np.log(2), abs=0.04)


def test_the_histogram_matches_scikit_learn():
    x, y, _ = chain(2_000)
    table = np.histogram2d(x, y, bins=12)[0].astype(int)
    assert mi(x, y, estimator="histogram", bins=12) == pytest.approx(
        mutual_info_score(None, None, contingency=table)
    )


@pytest.mark.parametrize("bins", [4, 1_000])
def test_the_histogram_obeys_the_chain_rule(bins):
    x, y, z = chain(500)
    options = {"estimator": "histogram", "bins": bins}
    assert cmi(x, y, z, **options) == pytest.approx(mi(x, np.c_[y, z], **options) - mi(x, z, **options))


def test_a_constant_tells_nothing():
    x, y, _ = chain(200)
    assert mi(x, np.ones(200)) == 0
    assert cmi(x, y, np.ones(200)) == mi(x, y)


def test_a_long_record_needs_little_memory():
    x, y, z = chain(100_000)
    cmi(x[:20_000], y[:20_000], z[:20_000])
    tracemalloc.start()
    found = cmi(x, y, z)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == pytest.approx(np.log(2) / 2, abs=0.01)
    assert peak < 50 * x.nbytes


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, 2, 3], [1, 2], {}, "same number of samples"),
        ([1, 2], [1, 2], {}, "Too few samples"),
        ([], [], {}, "Too few samples"),
        ([1, 2, 3], [1, np.nan, 3], {}, "y is missing or infinite in row 1"),
        (["a", "b", "c"], [1, 2, 3], {}, "x must be real numbers"),
        ([1, 2, 3], [1, 2, 3], {"neighbours": 0}, "neighbours must be"),
        ([1, 2, 3], [1, 2, 3], {"estimator": "kernel"}, "estimator must be"),
    ],
)
def test_bad_input_is_named(x, y, options, message):
    with pytest.raises(wb.InputError, match=message):
        mi(x, y, **options)
