"""akd for PyTorch: tensors in and out, with gradients, and inside `torch.compile`.

Each function has the signature and the results of PyTorch's function of the same name:

>>> import akd, torch
>>> akd.torch.topk(torch.tensor([0.5, 2.0, 1.0]), 2).indices
tensor([1, 2])
"""

from akd.torch._cumsum import cumsum
from akd.torch._median import median
from akd.torch._ordering import argsort, sort, topk
from akd.torch._quantile import quantile
from akd.torch._sample import sample
from akd.torch._search import searchsorted
from akd.torch._unique import unique

__all__ = [
    "argsort",
    "cumsum",
    "median",
    "quantile",
    "sample",
    "searchsorted",
    "sort",
    "topk",
    "unique",
]
