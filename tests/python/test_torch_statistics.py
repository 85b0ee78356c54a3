"""akd.torch's median and unique, beside PyTorch's."""

import itertools
import math

import akd
import pytest
import torch
from torch.testing import assert_close

DTYPES = (torch.bfloat16, torch.float32, torch.float64, torch.uint8, torch.int64)
SHAPES = ((), (1,), (6,), (4, 300), (3, 1, 8))


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def tensors(dtype):
    """They have many ties, and some have NaN."""
    random = torch.Generator().manual_seed(1)
    for shape in SHAPES:
        x = torch.randint(20, shape, generator=random).to(dtype)
        yield x
        if dtype.is_floating_point:
            yield torch.where(x == 3, math.nan, x).transpose(0, -1)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_median_is_pytorchs_at_its_first_index(dtype):
    for x in tensors(dtype):
        assert_same(akd.torch.median(x), torch.median(x))
        for dim, keepdim in itertools.product((0, -1), (False, True)):
            found, expected = akd.torch.median(x, dim, keepdim), torch.median(x, dim, keepdim)
            is_median = (x == torch.median(x, dim, True).values) | x.isnan()
            first = is_median.byte().argmax(dim, keepdim)
            assert_same(found, type(expected)((expected.values, first)))


def test_a_medians_derivatives_are_pytorchs():
    def derivatives(library):
        tied = torch.tensor([[1.0, 2, 2], [2, 0, 5]], dtype=torch.float64)
        distinct = tied + torch.arange(6).view(2, 3) / 10
        return [
            transform(function)(x)
            for function, x in (
                (library.median, tied),
                (lambda x: library.median(x, 1)[0], distinct),
            )
            for transform in (torch.func.jacrev, torch.func.jacfwd)
        ] + [
            torch.vmap(library.median)(tied),
            torch.autograd.grad(library.median(tied.requires_grad_()), tied),
        ]

    assert_close(derivatives(akd.torch), derivatives(torch))


def test_a_median_of_nothing_and_out_are_as_in_pytorch():
    assert akd.torch.median(torch.empty(0)).isnan()
    with pytest.raises(IndexError, match="dim 1 is empty"):
        akd.torch.median(torch.empty(2, 0), 1)
    out = torch.empty(0), torch.empty(0, dtype=torch.int64)
    assert akd.torch.median(torch.tensor([[3.0, 1, 2]]), 1, out=out).values is out[0]
    assert [each.tolist() for each in out] == [[2], [2]]


@pytest.mark.parametrize("dtype", [*DTYPES, torch.bool])
def test_unique_is_pytorchs_with_each_nan_apart(dtype):
    for x in [*tensors(dtype), torch.empty(0, 2, dtype=dtype)]:
        values, inverse, counts = akd.torch.unique(x, True, True, True)
        numbers, nans = x[~x.isnan()], x[x.isnan()]
        assert_same(values, torch.cat([numbers.unique(), nans]))
        assert_same(values[inverse], x)
        assert_same(counts, inverse.flatten().bincount())
        assert_same(akd.torch.unique(x), values)
        assert_same(akd.torch.unique(x, return_counts=True), (values, counts))
        assert_same(akd.torch.unique(x, return_inverse=True), (values, inverse))
    rows = torch.tensor([[1, 2], [0, 3], [1, 2]]).to(dtype)
    assert_same(akd.torch.unique(rows, dim=0), torch.unique(rows, dim=0))


def test_unique_never_loses_a_gradient_in_silence():
    values = akd.torch.unique(torch.ones(2, requires_grad=True))
    with pytest.raises(NotImplementedError, match="no derivative"):
        values.sum().backward()


def test_one_graph_holds_both():
    def step(library, x):
        return (
            library.median(x),
            *library.median(x, 1),
            *library.unique(x.round(), True, True, True),
        )

    x = torch.randn(3, 7, generator=torch.Generator().manual_seed(2))
    compiled = torch.compile(step, fullgraph=True, backend="aot_eager")
    assert_close(compiled(akd.torch, x), step(torch, x))


def test_what_is_computed_from_bfloat16_is_rounded_to_float32():
    x = torch.tensor([256, 258], dtype=torch.bfloat16)
    assert (akd.median(x), akd.quantile(x, 0.25), akd.var(x, ddof=-1)) == (
        257,
        256.5,
        pytest.approx(2 / 3),
    )
