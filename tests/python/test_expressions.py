"""Random expressions, beside NumPy's own evaluation of the same text."""

import random
import re

import akd
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst
from numpy.testing import assert_allclose, assert_array_equal

DTYPES = ["bool_", "uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]
DTYPES += ["float16", "float32", "float64"]
OPERATORS = ["+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "&", "|", "^", "%", "//"]
LEAVES = st.sampled_from(["x", "y", "z", "i", "(x + 3)", "(y * 0.5)", "(2 - z)", "(x * s)", "t"])


def longer(inner):
    def shaped(pattern, *parts):
        return st.builds(pattern.format, *parts)

    return st.one_of(
        shaped("({} {} {})", inner, st.sampled_from(OPERATORS), inner),
        shaped("{}({})", st.sampled_from(["-", "~", "abs", "sqrt", "isnan", *DTYPES[-3:]]), inner),
        shaped("{}({}, {})", st.sampled_from(["minimum", "maximum"]), inner, inner),
        shaped("where({}, {}, {})", inner, inner, inner),
    )


@pytest.mark.skipif(np.__version__ < "2", reason="needs NumPy 2's type rules")
@settings(max_examples=1000)
@given(st.data(), st.recursive(LEAVES, longer, max_leaves=4))
def test_values_and_types_are_numpys(data, text):
    whole = st.integers(0, 127) | st.integers(-128, 127)
    variables = {"s": data.draw(st.sampled_from([2, 0.25])), "t": np.int16(300)}
    for name in "xyz":
        numbers = data.draw(npst.arrays("i8", 5, elements=whole))
        variables[name] = numbers.astype(data.draw(st.sampled_from(DTYPES)))
    variables = {n: v for n, v in variables.items() if n in "xyz" or re.search(rf"\b{n}\b", text)}
    try:
        with np.errstate(all="ignore"):
            expected = eval(text, vars(np), {**variables, "i": np.arange(5)})
    except TypeError:
        with pytest.raises(TypeError, match="character"):
            akd.map(text, **variables)
        return
    # The sign of a tie between zeros is the one thing that NumPy leaves open.
    assume("imum" not in text or "/" not in text)
    assert_array_equal(akd.map(text, **variables), np.broadcast_to(expected, 5), strict=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("device", ["cpu", "sim"])
def test_a_formula_with_functions(dtype, device):
    x = np.linspace(0.5, 2, 1001, dtype=dtype).reshape(7, 143).T
    expected = np.exp(-1 / (1 + np.sqrt(x**2 + 0.1))) * np.cos(x) ** 3 + x**-6 + x**1.5
    text = "exp(-1 / (1 + sqrt(x**2 + a))) * cos(x)**3 + x**-6 + x**1.5"
    result = akd.map(text, x=x, a=0.1, device=device)
    assert result.dtype == dtype
    assert_allclose(result, expected, rtol=8 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-2 ** 2 + 2 ** 3 ** 2 - 7 // 2 * 3 % 5", 504),
        ("1 < 2 <= 2 != 3 and not 1 | 2 == 2", True),
        ("1 << 2 + 1 ^ 0x0f & 6", 14),
        ("int8(200) + int(-2.7) + u8(nan) + 1e1 + .5", -47.5),
        ("uint64(1) > -1", True),
        ("5 // 0 + 5 % 0", 0),
    ],
)
def test_the_grammar_is_pythons(text, value):
    assert akd.map(text) == value


@pytest.mark.parametrize("op", ["sum", "prod", "mean", "max", "argmin", "count_nonzero"])
def test_a_mapreduce_has_the_bits_of_the_reduced_map(op):
    x, y = np.random.default_rng(0).normal(size=(2, 200_001))
    mapped = akd.map("1 + sin(x) * y / 99", x=x, y=y)
    assert akd.mapreduce("1 + sin(x) * y / 99", op, x=x, y=y, device="cpu") == getattr(akd, op)(
        mapped
    )


def test_shapes_outputs_and_options():
    assert akd.map("i * i", shape=(2, 2), dtype="f4").tolist() == [[0, 1], [4, 9]]
    assert akd.mapreduce("i", "sum", shape=10**6, initial=5) == 499999500005
    x = akd.share(np.arange(3.0), device="sim")
    assert akd.map("x + 1", x=x, out=x).numpy().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("x + ", ValueError, "character 5: it ends where a value should be"),
        ("x + w", ValueError, 'character 5: "w" has not been given a value'),
        ("2 * sine(x)", ValueError, 'character 5: there is no function "sine"'),
        ("x x", ValueError, "character 3: expected an operator"),
        ("(x", ValueError, "character 3: it ends"),
        ("min(x)", ValueError, "character 1: min takes 2 arguments, not 1"),
        ("x & 1.5", TypeError, "character 3: this operator does not take f64"),
        ("x + 300", OverflowError, "character 3: 300 does not fit u8"),
        ("x ** -1", ValueError, "no negative powers"),
        ("x; }", ValueError, "character 2"),
        ("(" * 100 + "x" + ")" * 100, ValueError, "nested more than 64"),
        ("+".join("x" * 600), ValueError, "512 steps"),
        ("x" + " " * 3000, ValueError, "2048 bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_reported_with_its_place(text, error, words):
    with pytest.raises(error, match=words):
        akd.map(text, x=np.zeros(3, np.uint8))


@pytest.mark.parametrize("option", [{"axes": 0}, {"skipnan": True}, {"weights": np.ones(2)}])
def test_an_option_that_does_not_exist_is_not_taken_for_a_variable(option):
    with pytest.raises(ValueError, match="neither an option nor used"):
        akd.mapreduce("x * 2", "sum", x=np.ones(2), **option)


@pytest.mark.parametrize("orders", ["FF", "FC"])
@pytest.mark.parametrize("text", ["x - 2 * y", "x * y + i"])
def test_fortran_order_changes_no_value_and_no_index(text, orders):
    x, y = np.random.default_rng(0).integers(-99, 99, (2, 3, 4, 5))
    expected = eval(text, {"x": x, "y": y, "i": np.arange(x.size).reshape(x.shape)})
    variables = {"x": x.copy(orders[0]), "y": y.copy(orders[1])}
    assert_array_equal(akd.map(text, **variables), expected)
    for name in ("max", "argmax", "argmin"):
        assert akd.mapreduce(text, name, **variables) == getattr(expected, name)()


def small_integer_expression(chance, depth):
    if depth == 0:
        return chance.choice(["x", "y", "z", "x", "(y + 100)", "(z > 200)", "(x > -3)"])
    pattern = chance.choice(
        [
            f"({{}} {operator} {{}})"
            for operator in ["+", "-", "*", "&", "|", "^", "<", "<=", ">", "==", "!="]
        ]
        + ["minimum({}, {})", "maximum({}, {})", "where({}, {}, {})", "abs({})", "-{}", "~{}"]
        + [f"{chance.choice(DTYPES[:7])}({{}})"] * 2
    )
    return pattern.format(*(small_integer_expression(chance, depth - 1) for _ in range(3)))


@pytest.mark.skipif(np.__version__ < "2", reason="needs NumPy 2's type rules")
def test_small_integers_wrap_and_compare_as_numpys_at_every_length():
    chance, generator, compared = random.Random(1), np.random.default_rng(1), 0
    for _ in range(3000):
        text = small_integer_expression(chance, chance.randint(1, 3))
        length, widest = chance.choice([1, 70, 2048, 2200]), chance.choice([3, 5, 7])
        variables = {}
        for name in "xyz":
            near_powers = 2 ** generator.integers(0, 33, length) + generator.integers(-2, 2, length)
            signs = generator.choice([-1, 1], length)
            variables[name] = (near_powers * signs).astype(chance.choice(DTYPES[:widest]))
        try:
            expected = eval(text, vars(np), variables)
        except TypeError:
            continue
        result = akd.map(text, **variables)
        assert result.dtype == expected.dtype, text
        assert np.array_equal(result, expected), text
        compared += 1
    assert compared > 1500
