"""Sampled tokens, beside the exact distribution that the options define."""

import os
import subprocess
import sys
from pathlib import Path

import akd
import numpy as np
import pytest
from numpy.testing import assert_array_equal

DRAWS = 200_000
FILTERS = [
    {},
    {"temperature": 0.6},
    {"temperature": 3.0, "top_k": 7},
    {"top_p": 0.8},
    {"top_p": 0.2, "temperature": 5.0},
    {"min_p": 0.1},
    {"temperature": 1.3, "top_k": 30, "top_p": 0.9, "min_p": 0.02},
]


def probabilities(logits, temperature=1.0, top_k=None, top_p=1.0, min_p=0.0):
    order = np.argsort(-logits, kind="stable")[:top_k]
    weights = np.exp((logits[order].astype("f8") - logits.max()) / temperature)
    weights *= (np.cumsum(weights) - weights < top_p * weights.sum()) & (weights >= min_p)
    result = np.zeros(logits.size)
    result[order] = weights / weights.sum()
    return result


def chi_squared_score(counts, expected):
    """In standard deviations, by Wilson and Hilferty. The rare tokens count as one."""
    rare = expected < 10
    counts, expected = (np.append(x[~rare], x[rare].sum()) for x in (counts, expected))
    statistic = ((counts - expected)[expected > 0] ** 2 / expected[expected > 0]).sum()
    freedom = (expected > 0).sum() - 1
    return ((statistic / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))


@pytest.mark.parametrize("options", FILTERS, ids=str)
@pytest.mark.parametrize(("dtype", "length"), [("f2", 700), ("f4", 60), ("f8", 130)])
def test_tokens_follow_the_exact_distribution(options, dtype, length):
    logits = np.round(np.random.default_rng(length).normal(0, 1.5, length), 1).astype(dtype)
    tokens = akd.sample(np.broadcast_to(logits, (DRAWS, length)), seed=1, **options)
    counts, expected = (
        np.bincount(tokens, minlength=length),
        probabilities(logits, **options) * DRAWS,
    )
    assert not counts[expected == 0].any()
    assert abs(chi_squared_score(counts, expected)) < 4


@pytest.mark.parametrize("varied", ["seed", "step"])
def test_neighbouring_seeds_and_steps_draw_independently(varied):
    options = {"seed": 5, varied: np.arange(DRAWS)}
    options["seed"] = np.broadcast_to(options["seed"], DRAWS)
    tokens = akd.sample(np.zeros((DRAWS, 8), "f4"), **options)
    pairs = np.bincount(tokens[::2] * 8 + tokens[1::2])
    assert abs(chi_squared_score(pairs, np.full(64, DRAWS / 128))) < 4


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_token_depends_on_its_own_row_alone(device):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (24, 5000)).astype("f2")
    options = {
        "temperature": rng.choice([0, 0.7, 1], 24),
        "top_k": rng.choice([0, 5, 50, 4000], 24),
        "top_p": rng.choice([0.5, 0.95, 1], 24),
        "min_p": rng.choice([0, 0.05], 24),
        "seed": rng.integers(0, 2**64, 24, np.uint64),
    }
    alone = [
        akd.sample(row, step=3, **{name: values[at].item() for name, values in options.items()})
        for at, row in enumerate(logits)
    ]
    assert_array_equal(akd.sample(logits, step=3, device=device, **options), alone)


@pytest.mark.parametrize("options", [*FILTERS, {"top_k": 20_000}, {"top_k": 20_000, "top_p": 0.5}])
def test_a_draw_that_takes_many_steps_gives_the_same_token(options):
    """Logits that are far apart are read in shorter steps. These have many ties."""
    apart = np.random.default_rng(1).integers(0, 12, (70_001, 16)).astype("f4").T
    packed = np.ascontiguousarray(apart)
    assert_array_equal(akd.sample(apart, seed=2, **options), akd.sample(packed, seed=2, **options))


@pytest.mark.parametrize(
    ("row", "options", "drawn"),
    [
        ([np.nan, -np.inf], {}, {-1}),
        ([], {}, {-1}),
        ([np.nan, -1e300, -np.inf], {}, {1}),
        ([np.inf, 9, np.inf], {}, {0, 2}),
        ([1, 3, 3], {"temperature": 0}, {1}),
        ([-0.0, 0, 0], {"top_k": 2}, {0, 1}),
        ([0] * 10, {"top_p": 0.1}, {0}),
        ([0] * 10, {"top_p": 0.3}, {0, 1, 2}),
        ([0, 1, 0.5], {"top_p": 0}, {1}),
        (np.log([4, 2, 1]), {"min_p": 0.5}, {0, 1}),
    ],
)
def test_edges(row, options, drawn):
    assert set(akd.sample(np.tile(np.array(row, "f8"), (300, 1)), seed=2, **options)) == drawn


def test_with_no_seed_each_call_draws_afresh():
    assert not np.array_equal(*(akd.sample(np.zeros((100, 100))) for _ in range(2)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"temperature": -1}, "temperature is -1"),
        ({"temperature": np.inf}, "temperature is inf"),
        ({"top_p": [0.5, 90]}, "row 1's top_p is 90"),
        ({"min_p": np.nan}, "min_p is nan"),
        ({"top_k": -5}, "top_k is -5"),
        ({"top_k": 2.5}, "top_k must be integers"),
        ({"seed": [1, 2, 3]}, r"seed has the shape \(3,\)"),
        ({"seed": 2**64}, "does not fit 64 bits"),
        ({"top_k": 2**63}, "does not fit 64 bits"),
    ],
)
def test_a_wrong_option_is_named(options, words):
    with pytest.raises(akd.Error, match=words):
        akd.sample(np.zeros((2, 4)), **options)


COUNTING_MODEL = """
from types import SimpleNamespace as Made
import torch

class AutoTokenizer:
    from_pretrained = classmethod(lambda cls, name: cls())
    __call__ = lambda self, texts, **_: Made(input_ids=torch.tensor([[int(t)] for t in texts]))
    batch_decode = staticmethod(lambda rows: rows.tolist())

class AutoModelForCausalLM(AutoTokenizer):
    def __call__(self, tokens, **_):
        return Made(logits=20.0 * torch.nn.functional.one_hot(tokens + 1, 99), past_key_values=0)
"""


def test_the_example_runs_with_a_stand_in_for_its_model(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    (tmp_path / "transformers.py").write_text(COUNTING_MODEL)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    example = Path(__file__).parents[2] / "examples/next_tokens.py"
    printed = subprocess.check_output([sys.executable, example, "5"], text=True)
    assert printed == "".join(f"{t}: {list(range(5, 30))}\n" for t in (0, 0.7, 1, 1))
