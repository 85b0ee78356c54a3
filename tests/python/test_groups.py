"""Groups: each function gives for a group what it gives for that group's elements alone."""

import akd
import duckdb
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

REDUCTIONS = ["sum", "prod", "mean", "min", "max", "argmin", "argmax", "any", "count_nonzero"]


@pytest.fixture(scope="module", params=[(0, 1), (40, 7), (300_000, 5), (20_000, 6000)], ids=str)
def table(request):
    length, values = request.param
    random = np.random.default_rng(length)
    key = (random.random(length) ** 3 * values).astype(np.int32) - 2
    x = (1 + random.normal(size=length) / 100).round(3)
    groups = akd.group_by(key)
    members = [np.flatnonzero(key == each) for each in np.unique(key)[:50]]
    return key, x, groups, members


def test_groups_ascend_by_their_keys(table):
    key, _, groups, _ = table
    keys, labels, counts = np.unique(key, return_inverse=True, return_counts=True)
    assert_array_equal(groups.keys, keys, strict=True)
    assert_array_equal(groups.counts, counts, strict=True)
    assert_array_equal(groups.labels, labels)
    assert len(groups) == len(keys)


@pytest.mark.parametrize("name", REDUCTIONS)
def test_a_reduction_has_the_bits_of_each_group_alone(table, name):
    _, x, groups, members = table
    reduce = getattr(akd, name)
    results = reduce(x, by=groups)
    assert results.shape == (len(groups),)
    for result, rows in zip(results, members, strict=False):
        assert result == (rows[reduce(x[rows])] if name.startswith("arg") else reduce(x[rows]))


@pytest.mark.parametrize("function", [akd.cumulative_sum, akd.rank])
def test_scans_and_ranks_are_in_the_inputs_order(table, function):
    _, x, groups, members = table
    results = function(x, by=groups)
    assert results.shape == x.shape
    for rows in members:
        assert_array_equal(results[rows], function(x[rows]))


def test_sorts_are_in_the_groups_order(table):
    key, x, groups, _ = table
    order = np.lexsort((-x, key))
    assert_array_equal(akd.argsort(x, by=groups, descending=True), order)
    assert_array_equal(akd.lexsort([x], by=groups, descending=True), order)
    assert_array_equal(akd.sort(x, by=groups, descending=True), x[order])
    assert_array_equal(akd.sort_by_key(-x, np.arange(len(x)), by=groups)[1], order)


def test_a_topk_is_groups_by_k_with_indices_into_the_input(table):
    _, x, groups, members = table
    values, indices = akd.topk(x, 3, by=groups)
    assert values.shape == (len(groups), 3)
    for found, rows in zip(indices, members, strict=False):
        best = rows[np.argsort(-x[rows], kind="stable")[:3]]
        assert found.tolist() == [*best, -1, -1][:3]
    assert_array_equal(values, np.where(indices < 0, np.nan, x[indices]))


def test_the_bits_do_not_depend_on_the_threads_or_the_device(table):
    _, x, groups, _ = table
    expected, threads = akd.sum(x, by=groups), akd.threads()
    try:
        for count in (1, 3):
            akd.set_threads(count)
            assert_array_equal(akd.sum(x, by=groups), expected)
    finally:
        akd.set_threads(threads)
    assert_array_equal(akd.sum(x, by=groups, device="cpu"), expected)


def test_several_keys_with_nans_agree_with_pandas_and_duckdb():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(
        {
            "a": random.choice([1.5, -2, np.nan], 5000),
            "b": random.integers(-3, 3, 5000),
            "x": random.choice([*range(20), np.nan], 5000),
        }
    )
    groups = akd.group_by(frame.a, frame.b)
    means = akd.mean(frame.x, by=groups, skip_nan=True)
    by_pandas = frame.groupby(["a", "b"], dropna=False).x.mean().reset_index()
    by_duckdb = duckdb.sql("select a, b, avg(x) as x from frame group by all order by all").df()
    for expected in (by_pandas, by_duckdb):
        assert_array_equal(groups.keys, (expected.a, expected.b))
        assert_allclose(means, expected.x)
    assert_array_equal(akd.mean(frame.x, by=(frame.a, frame.b), skip_nan=True), means)


def test_an_overflow_names_its_group():
    key = np.arange(100_000) % 3
    with pytest.raises(akd.OverflowError, match="row 1"):
        akd.sum(np.where(key == 1, 2**62, 1), by=key)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: akd.sum([1, 2, 3], by=[0, 1]), r"shape \(3,\), but `by` has 2 rows"),
        (lambda: akd.sum([1, 2], by=[0, 1], offsets=[0, 2]), "not both"),
        (lambda: akd.sum([1, 2], by="carrier"), r"such as table\['carrier'\]"),
        (lambda: akd.group_by([1, 2], [1]), "has 1 row"),
        (lambda: akd.group_by([[1, 2]]), "one dimension"),
        (lambda: akd.group_by(), "one key or more"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(akd.Error, match=message):
        call()
