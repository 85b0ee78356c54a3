"""PyTorch's own tensors, which say that they are on a card, and point into the stand-in's."""

import ctypes
import math
from types import SimpleNamespace

import akd
import pytest
import standin_cupy as cupy
import torch


class OnCard(torch.Tensor):
    is_cuda = True

    def get_device(self):
        return 0


def empty(shape, dtype, device=None):
    size = math.prod(shape) * dtype.itemsize
    memory = (ctypes.c_char * size).from_address(cupy.Device.current.allocate(size))
    return torch.frombuffer(memory, dtype=dtype).view(shape).as_subclass(OnCard)


def to_card(tensor):
    made = empty(tensor.shape, tensor.dtype)
    cupy.Device.current.upload(made.data_ptr(), tensor.view(torch.uint8).numpy().tobytes())
    return made


def to_host(tensor):
    storage = tensor.untyped_storage()
    data = cupy.Device.current.download(storage.data_ptr(), storage.nbytes())
    whole = torch.frombuffer(data, dtype=tensor.dtype)
    return whole.as_strided(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())


@pytest.fixture(autouse=True)
def _use_the_card(monkeypatch, stream):
    monkeypatch.setattr(torch, "empty", empty)
    current = SimpleNamespace(cuda_stream=stream.ptr)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda card: current)


def test_tensors_go_in_and_come_out_and_bfloat16_stays():
    logits = torch.randn(5, 300, generator=torch.Generator().manual_seed(1)).bfloat16()
    x, view = to_card(logits)[1:, 7::2], logits[1:, 7::2]
    values, indices = akd.topk(x, 3)
    expected = torch.sort(view, descending=True, stable=True)
    assert isinstance(values, OnCard)
    assert values.dtype == torch.bfloat16
    assert torch.equal(to_host(values), expected.values[:, :3])
    assert torch.equal(to_host(indices), expected.indices[:, :3])
    total = to_host(akd.sum(x, axis=1, keepdims=True))
    assert torch.equal(total, view.double().sum(1, keepdim=True).float())
    highest = to_host(akd.quantile(x, [0, 1], 1, method="lower"))
    assert torch.equal(highest, torch.stack([view.amin(1), view.amax(1)]))


def test_out_may_be_the_input_and_chooses_the_type_of_indices():
    numbers = torch.randn(300, generator=torch.Generator().manual_seed(2))
    x, order = to_card(numbers), empty((300,), torch.int32)
    assert akd.argsort(x, out=order) is order
    assert akd.sort(x, out=x) is x
    assert torch.equal(to_host(x), numbers.sort().values)
    assert torch.equal(to_host(order), numbers.argsort().int())


def test_a_gradient_is_never_dropped():
    x = to_card(torch.ones(4)).requires_grad_()
    with pytest.raises(akd.DTypeError, match="requires a gradient"):
        akd.sort(x)
    assert to_host(akd.argmax(x)) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda x: akd.torch.sort(x, 0, True),
        lambda x: akd.torch.sort(x[0, 0]),
        lambda x: akd.torch.topk(x, 3),
        lambda x: [akd.torch.argsort(x[:, ::2])],
        lambda x: [akd.torch.cumsum(x, 1)],
        lambda x: [akd.torch.quantile(x, 0.3, 1)],
        lambda x: [akd.torch.median(x[0]), akd.torch.median(x)],
        lambda x: [akd.torch.searchsorted(akd.torch.sort(x[0]).values, x, out_int32=True)],
        lambda x: [akd.torch.sample(x, top_p=0.9, seed=7)],
        lambda x: [akd.torch.sample(x[0], seed=akd.torch.argsort(x[1])[0])],
    ],
)
def test_akd_torch_gives_on_a_card_what_it_gives_on_the_host(call):
    logits = torch.randn(5, 300, generator=torch.Generator().manual_seed(3)).bfloat16()
    logits[2, 7] = math.nan
    found = [to_host(each) for each in call(to_card(logits))]
    torch.testing.assert_close(found, list(call(logits)), rtol=0, atol=0, equal_nan=True)
