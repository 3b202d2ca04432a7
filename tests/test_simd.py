"""The vector operations, the hash table and strings, against NumPy and Python."""

import numba
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from spanwright import simd
from spanwright.index import Index
from spanwright.simd import load, splat, store
from spanwright.strings import Strings


@numba.njit
def operations(x, out):
    a, b, c = load(x, 0, 0), load(x, 1, 0), load(x, 2, 0)
    store(out, 0, 0, a + b)
    store(out, 1, 0, a - b)
    store(out, 2, 0, simd.fma(a, b, c * splat(2)))
    store(out, 3, 0, simd.maximum(a, b))
    store(out, 4, 0, simd.zero_below(a, b))
    store(out, 5, 0, simd.exp(a))
    store(out, 6, 0, a / b)
    store(out, 7, 0, simd.log(simd.exp(a)))
    return simd.lane_sum(a), simd.lane_max(a), simd.at_least(a, b)


@pytest.mark.parametrize("seed", range(10))
def test_operations_match_numpy(seed):
    a, b, c = x = np.random.default_rng(seed).uniform(-80, 80, (3, 16)).astype(np.float32)
    out = simd.rows(8, 16)
    total, top, mask = operations(x, out)
    expected = [a + b, a - b, a * b + 2 * c, np.maximum(a, b), a * (a >= b)]
    np.testing.assert_allclose(out[:5], expected, rtol=1e-5, atol=1e-3)
    np.testing.assert_allclose(out[5], np.exp(a.astype(float)), rtol=1e-5)
    np.testing.assert_allclose(out[6:], [a / b, a], rtol=1e-6, atol=2e-5)
    assert total == pytest.approx(a.sum(), abs=1e-3)
    assert top == a.max()
    assert mask == sum(1 << i for i in range(16) if a[i] >= b[i])


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("shape", [(2, 16), (3, 15)])
def test_vectors_are_bounds_checked(shape):
    with pytest.raises(IndexError):
        operations(np.zeros(shape, np.float32), simd.rows(8, 16))


@pytest.mark.parametrize("spread", [1, 1 << 40])  # The second puts every key in one bucket.
def test_index_numbers_keys_like_a_dict(spread):
    rng, index, oracle = np.random.default_rng(0), Index(), {}
    for size in 0, 1, 50, 3000:
        keys = rng.integers(-900, 900, size) * spread
        new = [
            i
            for i, k in enumerate(keys.tolist())
            if len(oracle) < oracle.setdefault(k, len(oracle) + 1)
        ]
        ids, first = index.add(keys)
        assert ids.tolist() == [oracle[key] for key in keys.tolist()]
        assert first.tolist() == new
    probes = np.arange(-1000, 1000) * spread
    assert index.find(probes).tolist() == [oracle.get(key, 0) for key in probes.tolist()]


@example([(",", ","), (".", "."), ("a", "b"), ("b", "a")])
@given(st.lists(st.tuples(*[st.text("ab\0é😀\ud800", max_size=3)] * 2)))
def test_strings_survive_and_are_told_apart(rows):
    columns = [[row[i] for row in rows] for i in range(2)]
    positions, distinct = Strings.of(*columns).distinct()
    found = list(zip(distinct.column(0), distinct.column(1), strict=True))
    assert found == list(dict.fromkeys(rows))
    assert [found[i] for i in positions] == rows
