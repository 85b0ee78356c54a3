"""PyTorch's tensors: their gradients, bfloat16, and torch.compile."""

import subprocess
import sys
import textwrap

import akd
import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal


def test_tensors_of_any_layout_order_as_in_pytorch():
    scores = torch.randn(5, 300, generator=torch.Generator().manual_seed(1))
    lazily_negated = torch.complex(scores, scores).conj().imag
    for tensor in (scores, scores.T, scores.bfloat16(), scores.half()[:, ::2], lazily_negated):
        expected = torch.sort(tensor, descending=True, stable=True)
        values, indices = akd.topk(tensor, 3)
        assert_array_equal(values, expected.values[:, :3].float())
        assert_array_equal(indices, expected.indices[:, :3])


def test_what_comes_back_as_float32_is_rounded_to_float32():
    ones = torch.ones(1001, dtype=torch.bfloat16)
    totals = [
        akd.sum(ones),
        akd.sum(ones[None], axis=1, keepdims=True)[0, 0],
        akd.cumulative_sum(ones)[-1],
        akd.mapreduce("x", "sum", x=ones),
        akd.map("x + 1000", x=ones)[0],
        akd.matmul(ones, ones),
        akd.max(ones, initial=1001),
    ]
    assert [(total, total.dtype) for total in totals] == [(1001, np.float32)] * len(totals)
    thirds = torch.tensor([1, 0, 0], dtype=torch.bfloat16)
    assert akd.mean(thirds) == np.float32(1 / 3)
    assert akd.prod(torch.full((2,), 255, dtype=torch.bfloat16)) == 255**2


WITH_VALUES = [
    akd.sort,
    akd.sum,
    akd.max,
    akd.runs,
    akd.cumulative_sum,
    lambda x: akd.topk(x, 1),
    lambda x: akd.take(x, [0]),
    lambda x: akd.sort_by_key([1, 0], x),
    lambda x: akd.map("2 * x", x=x),
    lambda x: akd.matmul(np.ones(2, "f4"), x),
    lambda x: akd.nearest(np.ones((1, 2), "f4"), x, 1),
]


@pytest.mark.parametrize("call", WITH_VALUES)
def test_a_gradient_is_never_lost(call):
    x = torch.nn.Parameter(torch.tensor([2.0, 1.0]))
    with pytest.raises(akd.DTypeError, match=r"requires a gradient.*akd\.torch.*\.detach\(\)"):
        call(x)
    with torch.no_grad():
        assert repr(call(x)) == repr(call(x.detach().numpy()))


def test_indices_have_no_gradient_to_lose():
    x = torch.tensor([2.0, 1.0], requires_grad=True)
    assert akd.argsort(x).tolist() == akd.lexsort([x]).tolist() == [1, 0]
    assert (akd.argmin(x), akd.count_nonzero(x), akd.searchsorted(x[1:], x[0])) == (1, 2, 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_that_are_more_than_their_elements_are_refused():
    x = torch.ones(2)
    masked = torch.masked.masked_tensor(x, torch.tensor([True, False]))
    for tensor in (masked, x.to_sparse(), torch.nested.nested_tensor([x]), x.to("meta")):
        with pytest.raises(akd.Error, match=r"Tensor of torch\.float32"):
            akd.sum(tensor)


def test_torch_compile_breaks_its_graph_at_akd_but_not_at_the_first_use_of_akd_torch():
    # In a process of its own, since importing the compiler changes the path of later calls.
    script = """
        import akd, sys
        assert "torch" not in sys.modules and not hasattr(akd, "torches")
        import numpy as np, torch

        def step(x):
            y = x * 2
            values, indices = akd.topk(y, 2)
            order = akd.lexsort([y, y.numpy()], descending=[True, False])
            total = akd.sum(y.bfloat16()) + akd.map("x + 1", x=y)[0] + akd.sort(y.numpy())[0]
            return [torch.as_tensor(at) + 1 for at in (values, indices, order, total)]

        traced = []

        def backend(graph, _):
            traced.extend(n.target for n in graph.graph.nodes if n.op.startswith("call"))
            return graph

        x = torch.tensor([1.0, 300.0, 2.0])
        assert all(map(torch.equal, torch.compile(step, backend=backend)(x), step(x)))
        names = {getattr(at, "__name__", at).removeprefix("wrapped_") for at in traced}
        assert names - {"view_as"} == {"mul", "bfloat16", "getitem", "add", "as_tensor"}, names

        best = torch.compile(lambda x: akd.torch.topk(x, 1), fullgraph=True, backend="eager")
        assert "akd.torch" not in sys.modules and best(x).indices.tolist() == [1]
    """
    subprocess.run([sys.executable, "-W", "ignore", "-c", textwrap.dedent(script)], check=True)
