"""akd.torch beside PyTorch's own functions: results, gradients, `out`, errors and compilation."""

import doctest
import math

import akd
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

FLOATS = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
NUMBERS = (*FLOATS, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64)
METHODS = ("linear", "lower", "higher", "nearest", "midpoint")
QUICK = settings(max_examples=settings().max_examples // 2)


def assert_same(actual, expected):
    assert type(actual) is type(expected)
    assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def distinct(*shape, seed=0):
    order = torch.randperm(math.prod(shape), generator=torch.Generator().manual_seed(seed))
    return (order.double() / 4).sqrt().view(shape)


@st.composite
def tensors(draw, dtypes=NUMBERS, specials=(math.nan, math.inf, -math.inf, -0.0), least=0):
    """A tensor with many ties, in any layout, and one of its dimensions."""
    shape = draw(st.lists(st.sampled_from([least, 1, 2, 3, 7, 33]), max_size=3))
    random = torch.Generator().manual_seed(draw(st.integers(0, 99)))
    x = torch.randint(-9, 10, (*shape, 2), generator=random).to(draw(st.sampled_from(dtypes)))
    if x.is_floating_point():
        for special in specials if draw(st.booleans()) else ():
            x[torch.rand(x.shape, generator=random) < 0.05] = special
    x = x[..., 1] if draw(st.booleans()) else x[..., 1].contiguous()
    if shape and draw(st.booleans()):
        x = x[:1].expand(shape)
    rank = max(x.ndim, 1)
    return x.permute(draw(st.permutations(range(x.ndim)))), draw(st.integers(-rank, rank - 1))


def test_the_docstrings_example_holds():
    assert doctest.testmod(akd.torch) == (0, 2)


@QUICK
@given(tensors((*NUMBERS, torch.bool)), st.booleans())
def test_sort_and_argsort_are_pytorchs_stable_ones(case, descending):
    x, dim = case
    expected = torch.sort(x, dim=dim, descending=descending, stable=True)
    assert_same(akd.torch.sort(x, dim, descending), expected)
    assert_same(akd.torch.argsort(x, dim, descending), expected.indices)


@QUICK
@given(tensors(), st.booleans(), st.floats(0, 1))
def test_topk_has_pytorchs_values_at_the_lowest_indices(case, largest, share):
    x, dim = case
    k = round(share * x.shape[dim]) if x.ndim else 1
    found, expected = akd.torch.topk(x, k, dim, largest), torch.topk(x, k, dim, largest)
    order = torch.argsort(x, dim=dim, descending=largest, stable=True)
    best = order.narrow(dim, 0, k) if x.ndim else order
    assert_same(found, type(expected)((expected.values, best)))
    unsorted = akd.torch.topk(x, k, dim, largest, sorted=False)
    assert_same(tuple(unsorted), (x.gather(dim, best.sort(dim).values), best.sort(dim).values))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("length", "k"), [(7, 7), (7, 2), (7, 0), (2**20, 2)])
def test_a_gradient_goes_to_the_chosen_elements_and_no_others(dtype, length, k):
    x = torch.rand(2, length, generator=torch.Generator().manual_seed(1)).to(dtype).requires_grad_()
    values, indices = akd.torch.topk(x, k)
    gradient = distinct(2, k).to(dtype)
    values.backward(gradient)
    assert torch.equal(x.grad, torch.zeros_like(x).scatter(1, indices, gradient))


@QUICK
@given(tensors((*NUMBERS, torch.bool, torch.complex64)), st.data())
def test_cumsum_is_pytorchs(case, data):
    x, dim = case
    # Converting a float that an integer cannot hold is undefined.
    dtypes = FLOATS if x.is_floating_point() else () if x.is_complex() else NUMBERS
    dtype = data.draw(st.sampled_from([None, torch.complex128, *dtypes]))
    assert_same(akd.torch.cumsum(x, dim, dtype=dtype), torch.cumsum(x, dim, dtype=dtype))


def test_cumsum_wraps_as_pytorchs_does():
    x = torch.full((4,), 2**62)
    assert_same(akd.torch.cumsum(x, 0), torch.cumsum(x, 0))


@QUICK
@given(
    tensors(FLOATS[2:], specials=[math.nan], least=1),
    st.sampled_from([0, 0.1, 0.5, 1, [0.3], [0.75, 0.25, 0.7], []]),
    st.sampled_from(METHODS),
    st.booleans(),
    st.booleans(),
)
def test_quantile_and_its_gradient_are_pytorchs(case, q, interpolation, is_flat, keepdim):
    x, dim = case
    q = torch.tensor(q, dtype=x.dtype) if isinstance(q, list) else q
    x = x.detach().requires_grad_()
    found, expected = (
        library.quantile(x, q, None if is_flat else dim, keepdim, interpolation=interpolation)
        for library in (akd.torch, torch)
    )
    assert_close(found, expected, equal_nan=True)
    # PyTorch may choose any of the elements that tie, so this sums each value's gradients.
    of_value = (x.nan_to_num(10).flatten() == torch.arange(-9, 11)[:, None]).to(x.dtype)
    gradients = (torch.autograd.grad(each.sum(), x)[0].flatten() for each in (found, expected))
    assert_close(*(of_value @ each for each in gradients), rtol=1e-4, atol=1e-4)


def test_quantile_takes_the_half_floats_that_pytorch_refuses():
    x = torch.tensor([4, 1, 3, 2], dtype=torch.bfloat16)
    assert_same(akd.torch.quantile(x, 0.5), x.new_tensor(2.5))


@QUICK
@given(tensors(specials=[math.inf, -0.0]), tensors(), st.booleans(), st.booleans(), st.data())
def test_searchsorted_is_pytorchs(haystack, needles, right, out_int32, data):
    sequence, sorter = haystack[0].flatten().sort()
    queries = data.draw(st.sampled_from([needles[0].contiguous(), 3, np.float32(2.5), 2.0001]))
    options = {"right": right, "out_int32": out_int32}
    expected = torch.searchsorted(sequence, queries, **options)
    assert_same(akd.torch.searchsorted(sequence, queries, **options), expected)
    options = {"side": "right" if right else "left", "out_int32": out_int32, "sorter": sorter}
    assert_same(akd.torch.searchsorted(haystack[0].flatten(), queries, **options), expected)


@pytest.mark.parametrize("right", [False, True])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32])
@pytest.mark.parametrize("value", [0.1, [0.1]])
def test_searchsorted_rounds_a_wider_query_only_if_it_is_0_d(value, dtype, right):
    both = torch.tensor([0.1, 0.2], dtype=dtype), torch.tensor(value, dtype=torch.float64)
    assert_same(akd.torch.searchsorted(*both, right=right), torch.searchsorted(*both, right=right))


def test_searchsorted_finds_nan_last_and_takes_a_batch_of_sequences():
    sequence, queries = torch.tensor([1, 2, math.nan, math.nan]), torch.tensor([1.5, math.nan])
    assert akd.torch.searchsorted(sequence, queries).tolist() == [1, 2]
    rows, queries = distinct(3, 5).sort().values, distinct(3, 2)
    assert_same(akd.torch.searchsorted(rows, queries), torch.searchsorted(rows, queries))


# Each takes a library and a matrix.
DIFFERENTIABLE = {
    "sort": lambda library, x, **out: library.sort(x, 0, True, **out),
    "topk": lambda library, x, **out: library.topk(x, 2, **out),
    "cumsum": lambda library, x, **out: library.cumsum(x, -1, **out),
    "quantile": lambda library, x, **out: library.quantile(x, 0.3, 1, **out),
}
CALLS = {
    **DIFFERENTIABLE,
    "argsort": lambda library, x, **out: library.argsort(x, stable=True, **out),
    "searchsorted": lambda library, x, **out: library.searchsorted(x[0].sort()[0], x, **out),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
each_differentiable = pytest.mark.parametrize("call", DIFFERENTIABLE.values(), ids=DIFFERENTIABLE)


def listed(results):
    return [results] if isinstance(results, torch.Tensor) else list(results)


@each_differentiable
def test_derivatives_pass_gradcheck_in_both_modes_and_twice(call):
    x = distinct(3, 4).requires_grad_()

    def values(x):
        return listed(call(akd.torch, x))[0]

    assert torch.autograd.gradcheck(values, x, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(values, x, check_fwd_over_rev=True)


@pytest.mark.parametrize("interpolation", METHODS)
def test_quantile_passes_gradcheck_for_q_too(interpolation):
    inputs = distinct(2, 5).requires_grad_(), torch.tensor([0.2, 0.7]).double().requires_grad_()
    assert torch.autograd.gradcheck(
        lambda x, q: akd.torch.quantile(x, q, 1, interpolation=interpolation),
        inputs,
        check_forward_ad=True,
    )


def test_the_input_may_change_before_the_backward_pass_as_in_pytorch():
    x = torch.tensor([1.0, 3.0, 2.0], requires_grad=True)
    scores = x * 2
    values, indices = akd.torch.topk(scores, 1)
    scores[indices] = 0
    values.backward()
    assert x.grad.tolist() == [0, 2, 0]
    assert not indices.requires_grad


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@each_differentiable
def test_torch_func_transforms_them(call):
    def transformed(library):
        def values(x):
            return listed(call(library, x))[0]

        x = distinct(3, 2, 4)
        per_sample = torch.vmap(torch.func.grad(lambda x: values(x).square().sum()), 1)
        return per_sample(x), torch.func.jacfwd(values)(x[0]), torch.func.jacrev(values)(x[0])

    assert_close(transformed(akd.torch), transformed(torch))


def test_vmap_takes_a_batch_of_scalars():
    x = distinct(3)
    assert_same(torch.vmap(akd.torch.sort)(x), torch.vmap(torch.sort)(x))
    assert_same(torch.vmap(akd.torch.argsort)(x), torch.vmap(torch.argsort)(x))


def arguments_for(name):
    x, one = distinct(3, 4).requires_grad_(), torch.tensor(1)
    return {
        "sort": (x, 0, True),
        "argsort": (x.T, -1, False),
        "topk": (x, 1, 2, True, True),
        "cumsum": (x, 1),
        "quantile": (x, torch.tensor([0.2, 0.7], dtype=x.dtype, requires_grad=True), "linear"),
        "median": (x, 1),
        "unique": (x.detach().round(), True, True),
        "searchsorted": (torch.arange(3.0).double(), x.detach().T, True, False),
        "sample": (x.detach(), torch.ones(3), one + 1, None, None, one, one),
    }[name]


@pytest.mark.parametrize("name", akd.torch.__all__)
def test_each_operator_passes_opcheck(name):
    outcomes = torch.library.opcheck(getattr(torch.ops.akd, name), arguments_for(name))
    assert set(outcomes.values()) == {"SUCCESS"}


@each_call
@pytest.mark.parametrize("layout", ["fitting", "strided", "empty"])
def test_out_is_written_and_given_back(call, layout):
    x = distinct(3, 4)
    expected = listed(call(torch, x))
    make = {
        "fitting": torch.zeros_like,
        "strided": lambda like: like.new_zeros((*like.shape, 2))[..., 0],
        "empty": lambda like: like.new_zeros(0),
    }
    outs = [make[layout](each) for each in expected]
    results = listed(call(akd.torch, x, out=outs if len(outs) > 1 else outs[0]))
    assert all(result is out and out._version for result, out in zip(results, outs, strict=True))
    assert_close(outs, expected)


def test_out_may_be_the_input():
    x = distinct(3, 40)
    expected = torch.sort(x.cumsum(1), 0)
    akd.torch.cumsum(x, 1, out=x)
    assert_close(akd.torch.sort(x, 0, out=(x, torch.empty(3, 40, dtype=torch.int64))), expected)


@each_differentiable
def test_out_never_loses_a_gradient(call):
    x = distinct(3, 4)
    out = call(torch, x)
    with pytest.raises(RuntimeError, match="requires a gradient"):
        call(akd.torch, x.clone().requires_grad_(), out=out)
    listed(out)[0].requires_grad_()
    with pytest.raises(RuntimeError, match="requires a gradient"):
        call(akd.torch, x, out=out)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda t, x: t.sort(x, 1), "dim is 1"),
        (lambda t, x: t.argsort(x, -2), "dim is -2"),
        (lambda t, x: t.sort(x, out=(x.int(), x.long())), "out is torch.int32"),
        (lambda t, x: t.sort(x, out=(x,)), "out has 1 tensors"),
        (lambda t, x: t.sort([2, 1]), "list"),
        (lambda t, x: t.topk(x, 5), "k is 5"),
        (lambda t, x: t.topk(x, -1), "k is -1"),
        (lambda t, x: t.topk(x, 1.0), "float"),
        (lambda t, x: t.cumsum(x), "needs dim"),
        (lambda t, x: t.cumsum(x, 0, dtype=torch.half, out=x), "out is torch.float32"),
        (lambda t, x: t.cumsum(x, 0, dtype=torch.bool), "torch.bool"),
        (lambda t, x: t.quantile(x, 1.5), "q has 1.5"),
        (lambda t, x: t.quantile(x, x[None] / 4), "2 dimensions"),
        (lambda t, x: t.quantile(x[:0], 0.5), "empty"),
        (lambda t, x: t.quantile(x.int(), 0.5), "must be floats"),
        (lambda t, x: t.quantile(x, 0.5, interpolation="cubic"), "cubic"),
        (lambda t, x: t.searchsorted(x[0], x), "dimension"),
        (lambda t, x: t.searchsorted(x, x, side="left", right=True), "side"),
        (lambda t, x: t.searchsorted(x, x, sorter=x.int()), "sorter"),
    ],
)
def test_a_mistake_raises_what_pytorch_does_and_names_the_cause(call, cause):
    with pytest.raises((RuntimeError, IndexError, TypeError)) as theirs:
        call(torch, torch.arange(4.0))
    kind = next(at for at in (RuntimeError, IndexError, TypeError) if theirs.errisinstance(at))
    with pytest.raises(kind, match=cause):
        call(akd.torch, torch.arange(4.0))


def test_tensors_with_no_numbers_to_order_are_refused():
    with pytest.raises(akd.DTypeError, match="real floats"):
        akd.torch.sort(torch.ones(2, dtype=torch.complex64))
    with pytest.raises(NotImplementedError, match="SparseCPU"):
        akd.torch.sort(torch.ones(2).to_sparse())
    freed = torch.ones(2)
    freed.untyped_storage().resize_(0)
    with pytest.raises(akd.ArgumentError, match="freed"):
        akd.torch.sort(freed)


class Subclass(torch.Tensor):
    pass


@each_call
def test_tensors_that_are_more_than_their_memory_keep_their_meaning(call):
    x = distinct(3, 4)
    for tensor in (torch.complex(x, x).conj().imag, x.as_subclass(Subclass), torch.nn.Parameter(x)):
        found, expected = listed(call(akd.torch, tensor)), listed(call(torch, tensor))
        assert_close(found, expected)
        assert [(type(at), at.requires_grad) for at in found] == [
            (type(at), at.requires_grad) for at in expected
        ]


@each_call
def test_plain_calls_pass_the_dispatcher_by_and_leave_tensors_resizable(call):
    with torch.profiler.profile() as profile, akd.profile() as jobs:
        x = distinct(3, 4)
        results = listed(call(akd.torch, x))
        call(akd.torch, x.clone().requires_grad_())
        with torch.inference_mode():
            assert listed(call(akd.torch, x.clone()))[0].is_inference()
    assert len(jobs) == 3
    assert not [event for event in profile.events() if event.name.startswith("akd::")]
    assert all(each.untyped_storage().resizable() for each in (x, *results))


@pytest.mark.parametrize("name", CALLS)
def test_a_trace_of_real_tensors_records_the_operator(name):
    graph = make_fx(lambda x: CALLS[name](akd.torch, x))(distinct(3, 4))
    assert f"akd.{name}" in graph.code
    other = distinct(3, 4, seed=1)
    assert_close(listed(graph(other)), listed(CALLS[name](torch, other)))


@each_call
@pytest.mark.parametrize("device", ["meta", "cuda"])
def test_fake_tensors_get_results_of_the_right_kind(call, device):
    expected = [(at.shape, at.dtype, device) for at in listed(call(torch, distinct(3, 4)))]
    with FakeTensorMode():
        results = listed(call(akd.torch, torch.empty(3, 4, dtype=torch.float64, device=device)))
    assert [(at.shape, at.dtype, at.device.type) for at in results] == expected


def test_one_graph_serves_every_function_size_and_k():
    def step(library, x, k):
        best = library.topk(x, k)
        results = [best.values, best.indices]
        for call in CALLS.values():
            results += listed(call(library, x))
        return results

    compiled = torch.compile(step, fullgraph=True, dynamic=True, backend="aot_eager")
    for stance, shape, k in (("default", (3, 7), 4), ("fail_on_recompile", (5, 9), 6)):
        x = distinct(*shape).requires_grad_()
        with torch.compiler.set_stance(stance):
            both = compiled(akd.torch, x, k), step(torch, x, k)
        assert_close(*both)
        losses = [sum(each.square().sum() for each in results) for results in both]
        assert_close(*(torch.autograd.grad(loss, x) for loss in losses))


def test_sample_gives_akds_tokens_eagerly_and_compiled():
    logits = distinct(16, 50).bfloat16().requires_grad_()
    options = {"temperature": 0.7, "top_k": torch.arange(16), "top_p": 0.9, "min_p": 0.01}
    compiled = torch.compile(akd.torch.sample, fullgraph=True, backend="aot_eager")
    for seed in (2**64 - 1, torch.arange(16)):
        expected = torch.from_numpy(akd.sample(logits, **options, seed=seed, step=3))
        assert_same(akd.torch.sample(logits, **options, seed=seed, step=3), expected)
        assert_same(compiled(logits, **options, seed=seed, step=3), expected)
    out = torch.tensor(-5)
    assert akd.torch.sample(logits[0], temperature=0, out=out) is out
    assert out == logits[0].argmax()


@pytest.mark.parametrize("is_compiled", [False, True])
def test_sample_with_no_seed_follows_pytorchs_generator(is_compiled):
    def draw():
        return torch.stack([akd.torch.sample(torch.zeros(8, 1000)) for _ in range(2)])

    draw = torch.compile(draw, fullgraph=True, backend="aot_eager", disable=not is_compiled)
    with torch.random.fork_rng([]):
        torch.manual_seed(1)
        first, second = draw(), draw()
        torch.manual_seed(1)
        assert_same(draw(), first)
    assert len({tuple(tokens) for tokens in torch.cat([first, second]).tolist()}) == 4


def test_sample_takes_a_generator():
    tokens = [
        akd.torch.sample(torch.zeros(8, 1000), generator=torch.Generator().manual_seed(seed))
        for seed in (1, 1, 2)
    ]
    assert tokens[0].tolist() == tokens[1].tolist() != tokens[2].tolist()
