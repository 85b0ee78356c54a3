"""Sampling a batch of tokens, beside rejection sampling in PyTorch and akd's own top-k."""

import functools
import importlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from akd_bench import real_inputs
from akd_bench.cases import Choices
from akd_bench.figures import Measure, Row, limit, recording
from akd_bench.race import Contender, race
from akd_bench.session import Session

ROWS, VOCABULARY = 64, 128_256
TOP_P, TOP_K = 0.9, 50
OF_REJECTION = Measure("of rejection sampling in PyTorch", target=4)
BESIDE_TOPK = limit("of akd's top-50's time", "{:.2f}x", 1.3)


def _reject_in_pytorch(torch: Any, logits: Any) -> Any:
    """Draws by the cumulative sum, and again among the better tokens while outside the nucleus."""
    shares = torch.softmax(logits, -1, dtype=torch.float32)
    rows, tokens = torch.arange(len(logits)), torch.empty(len(logits), dtype=torch.int64)
    while len(rows):
        sums = shares.cumsum(-1)
        drawn = torch.searchsorted(sums, torch.rand(len(rows), 1) * sums[:, -1:])
        shares = torch.where(shares > shares.gather(-1, drawn), shares, 0)
        tokens[rows] = drawn[:, 0]
        again = shares.sum(-1) >= TOP_P
        rows, shares = rows[again], shares[again]
    return tokens


def _time(row: Row, akd: Any, logits: Any, options: dict[str, Any], rival: Contender) -> float:
    """Gives akd's time over the rival's."""
    steps = itertools.count()
    drawn: list[Any] = []

    def is_right() -> bool:
        values = logits.float()
        better = values > values[range(len(values)), drawn[-1]][:, None]
        if "top_k" in options:
            return bool((better.sum(-1) < TOP_K).all())
        return bool(((values.softmax(-1) * better).sum(-1) < TOP_P + 1e-4).all())

    def run() -> None:
        drawn[:] = [akd.sample(logits, seed=0, step=next(steps), **options)]

    ours = Contender("akd", run, is_right, is_peer=False)
    row.seconds = {one.name: one.seconds for one in race([ours, rival], row.notes)}
    return ours.seconds / rival.seconds


def sampling(choices: Choices, _: Session) -> Iterator[Row]:
    try:
        akd, torch = map(importlib.import_module, ("akd", "torch"))
    except ImportError:
        return
    shape = ROWS, max((choices.sizes or [ROWS * VOCABULARY])[0] // ROWS, TOP_K)
    inputs = {"normal": 3 * np.random.default_rng(choices.seed).standard_normal(shape, "f4")}
    if not choices.sizes and (file := real_inputs.path_of("gpt2-logits")).exists():
        inputs["GPT-2's"] = np.load(file)
    for name, values in inputs.items():
        logits = torch.from_numpy(values).bfloat16()
        case = f"{len(values)} x {values.shape[1]:,} bf16 logits, {name}"
        with recording("top-p", case) as row:
            peer = Contender("torch", functools.partial(_reject_in_pytorch, torch, logits))
            row.figures[OF_REJECTION] = 1 / _time(row, akd, logits, {"top_p": TOP_P}, peer)
        yield row
        with recording("top-k and top-p", case) as row:
            topk = Contender("akd.topk", functools.partial(akd.topk, logits, TOP_K))
            row.figures[BESIDE_TOPK] = _time(
                row, akd, logits, {"top_k": TOP_K, "top_p": TOP_P}, topk
            )
        yield row
