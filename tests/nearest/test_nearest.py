"""akd.nearest against NumPy, on small integers, whose scores are exact in any order."""

import doctest
import os

import akd
import numpy as np
import pytest
from numpy.testing import assert_array_equal

METRICS = ("ip", "cosine", "l2")


@pytest.fixture(scope="session", autouse=True)
def _use_the_tests_daemon(daemon):
    os.environ["AKD_SOCKET"] = daemon.socket


def vectors(*shape, dtype="f4"):
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def expected(base, queries, k, metric, mask=None):
    if mask is not None:
        scores, indices = expected(base[mask], queries, k, metric)
        padding = [(0, 0)] * (queries.ndim - 1) + [(0, k - scores.shape[-1])]
        return (
            np.pad(scores, padding, constant_values=np.nan),
            np.pad(np.flatnonzero(mask)[indices], padding, constant_values=-1),
        )
    base, queries = base.astype("f8"), queries.astype("f8")
    scores = queries @ base.T
    squares, query_squares = (base * base).sum(-1), (queries * queries).sum(-1)[..., None]
    if metric == "l2":
        scores = squares + query_squares - 2 * scores
    if metric == "cosine":
        scores /= np.sqrt(np.maximum(squares * query_squares, 1))
    scores = scores.astype("f4")
    indices = np.argsort(scores if metric == "l2" else -scores, kind="stable")[..., :k]
    return np.take_along_axis(scores, indices, -1), indices


def assert_same(found, wanted):
    for one, other in zip(found, wanted, strict=True):
        assert_array_equal(one, other, strict=True)


def test_the_docstrings_example_holds():
    assert doctest.testmod(akd._nearest) == (0, 2)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("dtype", "centre"), [("f4", 0), ("f4", 10_000), ("f2", 100), ("f8", 9)])
def test_a_named_array_gives_the_same_alone_or_together(metric, dtype, centre):
    base, queries = vectors(9001, 67, dtype=dtype) + centre, vectors(9, 67) + centre
    base[::50], base[7::900], base[3::1000, 5] = 0, queries[1], np.nan
    akd.put("base", base)
    wanted = expected(base, queries, 12, metric)
    assert_same(akd.nearest(akd.get("base"), queries, 12, metric, device="cpu"), wanted)
    for query, *answer in zip(queries, *wanted, strict=True):
        assert_same(akd.nearest(akd.get("base"), query, 12, metric, device="cpu"), answer)


@pytest.mark.parametrize(
    ("device", "count", "dimensions", "queries", "k"),
    [
        ("cpu", 300, 2100, (3, 90), 2),
        ("cpu", 5000, 3, (2,), 5000),
        ("local", 100, 65536, (5,), 3),
        ("sim", 260, 2, (1030,), 2),
        ("sim", 5000, 3, (), 20),
    ],
)
def test_jobs_that_are_cut_into_groups(device, count, dimensions, queries, k):
    base, queries = vectors(count, dimensions), vectors(*queries, dimensions)
    assert_same(
        akd.nearest(base, queries, k, "l2", device=device), expected(base, queries, k, "l2")
    )


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("share", [0, 0.0005, 0.02, 0.5, 1])
def test_a_mask_over_named_matrices_chooses_as_if_the_rest_were_gone(metric, share):
    base, queries = vectors(13_000, 67), vectors(7, 67)
    mask = np.random.default_rng(1).random(len(base)) < share
    akd.put("old", base[:8000])
    akd.put("new", base[8000:])
    matrices = [akd.get("old"), akd.get("new")[:4900], akd.get("new")[4900:]]
    for some in (queries, queries[0]):
        found = akd.nearest(matrices, some, 12, metric, mask, device="cpu")
        assert_same(found, expected(base, some, 12, metric, mask))


@pytest.mark.parametrize("device", ["local", "cpu", "sim"])
@pytest.mark.parametrize("count", [2, 5, 12])
def test_a_list_of_matrices_is_indexed_as_if_joined(device, count):
    base, queries, ids = vectors(60, 3), vectors(2, 2, 3), np.arange(60) + 100
    base[::7] = np.nan
    first, *rest = np.array_split(base, count)
    matrices = [base[:0], np.asfortranarray(first), *(each[::-1].copy()[::-1] for each in rest)]
    for metric, k, mask in (("ip", 58, None), ("l2", 70, ids % 3 == 0)):
        scores, indices = expected(base, queries, k, metric, mask)
        found = akd.nearest(matrices, queries, k, metric, mask, ids=ids, device=device)
        assert_same(found, (scores, np.where(indices < 0, -1, indices + 100)))


def test_lists_of_lists_are_one_matrix_or_several():
    assert akd.nearest([[[1, 0]], [[0, 1], [0, 2]]], [0, 1], 1)[1] == 2
    assert akd.nearest([np.ones(2, "f4"), np.float32([0, 2])], [0, 1], 1)[1] == 1
    nothing = akd.nearest(np.empty((0, 2), "f4"), [0, 1], 1, mask=[], ids=[])
    assert_same(nothing, (np.float32([np.nan]), np.int64([-1])))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", ["i1", "u1"])
def test_bytes_of_either_sign_keep_their_whole_range(metric, dtype):
    base = np.random.default_rng(2).integers(0, 256, (17_000, 64)).astype(dtype)
    akd.put("base", base)
    for queries in (base[:2], vectors(64)):
        found = akd.nearest(akd.get("base"), queries, 9, metric, device="cpu")
        assert_same(found, expected(base, queries, 9, metric))


@pytest.mark.parametrize("device", ["local", "sim"])
def test_float64_is_never_narrowed(device):
    base = 1e9 + np.arange(300.0)[:, None] / 8
    found = akd.nearest(base, [1e9 + 35], 3, "l2", device=device)
    assert_same(found, (np.float32([0, 1 / 64, 1 / 64]), np.int64([280, 279, 281])))
    for scale in (1e-150, 1e150):
        base = np.array([[1.0, 0], [3, 4]]) * scale
        scores, _ = akd.nearest(base, base[1], 2, "cosine", device=device)
        assert_array_equal(scores, np.float32([1, 0.6]))


@pytest.mark.parametrize("metric", METRICS)
def test_queries_that_tie_with_most_vectors_still_find_the_exceptions(metric):
    base = vectors(9000, 40)
    base[1::3, 0], base[[5000, 8990]], base[2:6, 1] = np.nan, 0, np.inf
    queries = np.zeros((4, 40), "f4")
    queries[1:, 1] = np.nan, np.inf, -np.inf
    akd.put("base", base)
    for mask in (None, np.arange(len(base)) > 4000):
        # With a k so large, every vector is scored.
        everything = akd.nearest(base, queries, len(base), metric, mask, device="local")
        found = akd.nearest(akd.get("base"), queries, 6, metric, mask, device="cpu")
        assert_same(found, [each[:, :6] for each in everything])
        assert metric != "cosine" or found[1][1, :2].tolist() == [5000, 8990]


def test_zero_vectors_and_nan():
    base = [[np.nan, 1], [0, 0], [-1, 0], [2, 0], [5, 0]]
    scores, indices = akd.nearest(base, [[1, 0], [0, 0]], 5, "cosine")
    assert_array_equal(scores, [[1, 1, 0, -1, np.nan], [0, 0, 0, 0, 0]])
    assert_array_equal(indices, [[3, 4, 1, 2, 0], [0, 1, 2, 3, 4]])


@pytest.mark.parametrize("device", ["local", "cpu"])
def test_any_layout_and_empty_results(device):
    base, queries = vectors(200, 10), vectors(6, 10)
    for view in (np.asfortranarray(base), base[::-2], base[:1], base[:, ::-1]):
        wanted = expected(view, queries[::2], 1, "ip")
        assert_same(akd.nearest(view, queries[::2], 1, device=device), wanted)
    assert akd.nearest(base[:0], queries, 0, device=device)[0].shape == (6, 0)
    assert akd.nearest(base, queries[:0], 3, device=device)[1].shape == (0, 3)


def test_ids_and_out_on_the_host_and_on_a_gpu():
    base, query, ids = vectors(40, 4), vectors(4), np.arange(40) * -7
    scores, indices = expected(base, query, 3, "ip")
    out = np.empty(3, "f8"), np.empty(3, "i8")
    akd.nearest(base, query, 3, ids=ids, out=out)
    assert_same(out, (scores.astype("f8"), ids[indices]))
    akd.put("resident", base, device="sim")
    kept = akd.share(np.zeros(3, "i8"), device="sim")
    akd.nearest(akd.get("resident"), query, 3, ids=ids, out=(None, kept))
    assert_array_equal(kept.numpy(), ids[indices])


def test_auto_sends_a_named_array_to_the_daemon_but_copies_no_private_one():
    base = vectors(20_000, 64)
    akd.put("base", base)
    with akd.profile() as jobs:
        akd.nearest(akd.get("base"), base[0], 1)
        akd.nearest(np.broadcast_to(base[:, :1], (20_000, 4096)), np.ones(4096, "f4"), 1)
    assert [job.device for job in jobs] == ["cpu", "local"]


@pytest.mark.parametrize(
    ("kept", "device"),
    [(slice(0), "local"), (slice(None, None, 100), "local"), (slice(10_000, None), "cpu")],
)
def test_auto_searches_in_place_when_a_mask_leaves_little(kept, device):
    base, mask = vectors(20_000, 64), np.zeros(20_000, bool)
    mask[kept] = True
    akd.put("base", base)
    with akd.profile() as jobs:
        found = akd.nearest(akd.get("base"), base[0], 3, mask=mask)
    assert [job.device for job in jobs] == [device]
    assert_same(found, akd.nearest(akd.get("base"), base[0], 3, mask=mask, device="cpu"))


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"queries": vectors(2, 5)}, ValueError, r"\(3, 4\) and queries \(2, 5\)"),
        ({"queries": np.float32(1)}, ValueError, r"queries \(\)"),
        ({"base": vectors(4)}, ValueError, r"base has the shape \(4,\)"),
        ({"base": vectors(3, 4, dtype="i2")}, TypeError, "vectors are i16"),
        ({"base": [vectors(3, 4), vectors(2, 5)]}, ValueError, r"base\[1\] \(2, 5\)"),
        ({"base": [vectors(3, 4), vectors(4)]}, ValueError, r"base\[1\] \(4,\)"),
        ({"base": [vectors(3, 4), vectors(2, 4, dtype="f8")]}, TypeError, "one dtype"),
        ({"mask": [True]}, ValueError, r"mask has the shape \(1,\), but base has 3"),
        ({"mask": [0, 1, 2]}, TypeError, "must be booleans"),
        ({"queries": vectors(4, dtype="i4")}, TypeError, "queries are i32"),
        ({"k": 4}, ValueError, "k is 4"),
        ({"k": 1.5}, TypeError, "k is 1.5"),
        ({"metric": "L1"}, ValueError, "metric is 'L1'"),
        ({"ids": [1, 2]}, ValueError, r"ids has the shape \(2,\)"),
    ],
)
def test_bad_arguments_are_named(change, error, words):
    with pytest.raises(error, match=words) as raised:
        akd.nearest(**{"base": vectors(3, 4), "queries": vectors(4), "k": 1, **change})
    assert isinstance(raised.value, akd.Error)
