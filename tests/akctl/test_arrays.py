""".npy and raw input, against NumPy."""

import io
import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

TYPES = ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8", "M8[s]", "m8[15m]"]
REDUCTIONS = [
    "sum",
    "prod",
    "min",
    "max",
    "mean",
    "argmin",
    "argmax",
    "any",
    "all",
    "count_nonzero",
]


def assert_same(actual, expected):
    assert_array_equal(actual, np.asarray(expected), strict=True)


def npy(header, data=b"", version=1):
    length = struct.pack("<H" if version == 1 else "<I", len(header))
    return b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + data


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_sorts_in_either_byte_order(akctl, rng, dtype):
    x = rng.integers(-3, 100, 300).astype(dtype)
    assert_same(akctl.array("sort", x), np.sort(x))
    assert_same(akctl.array("sort -r", x.astype(x.dtype.newbyteorder())), np.sort(x)[::-1])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_axes_and_fortran_order(akctl, rng, tmp_path, axis, order):
    x = np.asarray(rng.integers(0, 50, (19, 5, 23), dtype="i4"), order=order)
    np.save(tmp_path / "x.npy", x)
    flag = "" if axis is None else f"--axis {axis}"
    assert_same(akctl.array(f"sort x.npy {flag}"), np.sort(x, axis))
    assert_same(akctl.array(f"argsort {flag}", x), np.argsort(x, axis, kind="stable"))
    assert_same(akctl.array(f"reduce sum x.npy {flag}"), x.sum(axis))
    akctl.run(f"topk x.npy -k 3 {flag} -o values.npy --indices indices.npy")
    best = np.argsort(-x, axis, kind="stable").take(range(3), axis)
    assert_same(np.load(tmp_path / "indices.npy"), best)
    assert_same(np.load(tmp_path / "values.npy"), -np.sort(-x, axis).take(range(3), axis))


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(akctl, rng, name):
    x = rng.integers(-2, 9, (6, 7))
    assert_same(akctl.array(f"reduce {name} --axis 1", x), getattr(np, name)(x, axis=1))


@pytest.mark.parametrize("device", ["local", "cpu"])
def test_a_named_device_runs_the_job(akctl, rng, device):
    x = rng.standard_normal(5000, dtype="f4")
    for command in ["sort", "argsort", "topk -k 3", "reduce sum"]:
        result = akctl.run(f"{command} --device {device} --profile --json", x)
        profile = json.loads(result.stderr)
        assert profile["device"] == device
        assert {"queued_us", "copy_us", "run_us", "launches"} <= set(profile)
        assert result.stdout == akctl.run(command, x).stdout


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((1_300_000,), 0),
        ((2, 600_000), 1),
        ((300_000, 3), 0),
        ((1100, 7, 100), 1),
        ((2, 700, 6100), 1),
        ((270_000, 17), 0),
    ],
)
def test_arrays_larger_than_a_piece(akctl, rng, tmp_path, shape, axis):
    x = rng.integers(0, 1 << 18, shape)
    np.save(tmp_path / "x.npy", x)
    assert_same(akctl.array(f"reduce sum x.npy --axis {axis}"), x.sum(axis))
    assert_same(akctl.array(f"reduce argmax x.npy --axis {axis}"), x.argmax(axis))
    places = np.indices(shape, sparse=True)[axis]
    best = np.sort(np.partition(x << 32 | places, 4, axis).take(range(5), axis), axis) & 0xFFFFFFFF
    assert_same(akctl.array(f"topk x.npy -k 5 --smallest --axis {axis} --indices -"), best)


def test_a_streamed_float_sum_has_the_bits_of_one_job(akctl, rng):
    x = rng.standard_normal(1_200_001) * 10.0 ** rng.integers(-8, 8, 1_200_001)
    side_by_side = akctl.array("reduce sum --axis 0", np.stack([x, x], axis=1))
    assert akctl.array("reduce sum --dtype f64", x.tobytes()) == side_by_side[0]


def test_raw_input_from_a_pipe_and_a_file(akctl, rng, tmp_path):
    x = rng.standard_normal(1_100_000, dtype="f4")
    x.tofile(tmp_path / "x.bin")
    akctl.run("sort x.bin --dtype f32 -o sorted.raw")
    assert_same(np.fromfile(tmp_path / "sorted.raw", "f4"), np.sort(x))
    assert_same(akctl.array("sort --dtype float32", x.tobytes()), np.sort(x))
    assert_same(akctl.array("topk -k 9 --reverse --dtype f32", x.tobytes()), np.sort(x)[-9:])
    assert "whole number of f32" in akctl.error("reduce sum --dtype f32", b"\0" * 7)
    assert "--dtype" in akctl.error("sort x.bin", status=2)


def test_empty_and_scalar_arrays(akctl):
    assert_same(akctl.array("sort", np.zeros(0)), np.zeros(0))
    assert_same(akctl.array("sort", np.array(3.5)), [3.5])
    assert_same(akctl.array("reduce sum", np.zeros(0)), 0.0)
    assert_same(akctl.array("reduce sum --axis 0", np.zeros((0, 3))), np.zeros(3))
    assert_same(akctl.array("reduce max --axis 1", np.zeros((0, 3))), np.zeros(0))
    assert_same(akctl.array("topk -k 2 --axis 0", np.zeros((3, 0))), np.zeros((2, 0)))
    assert_same(akctl.array("topk -k 0", np.arange(3)), np.arange(0))
    assert_same(akctl.array("reduce max --initial 7", np.zeros(0)), 7.0)
    assert "initial" in akctl.error("reduce max", np.zeros(0))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_headers_as_other_writers_make_them(akctl, version):
    header = '{"shape":(3L,),"fortran_order":False , "descr":"<i2"}\n'
    assert akctl.text("sort", npy(header, struct.pack("<3h", 3, -1, 2), version)) == "-1\n2\n3\n"


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([1, None]), "object array"),
        (np.array(["a"]), "strings"),
        (np.array([1j]), "complex"),
        (np.zeros(2, [("a", "i4")]), "structured"),
        (np.zeros(2, "V2"), "--dtype bf16"),
    ],
)
def test_arrays_of_other_things_are_refused(akctl, array, cause):
    assert cause in akctl.error("sort", array)


@pytest.mark.parametrize("command", ["sort", "topk -k 1", "reduce sum"])
def test_damaged_files_are_refused(akctl, tmp_path, command):
    stream = io.BytesIO()
    np.save(stream, np.arange(10))
    whole = stream.getvalue()
    huge = "{'descr': '<f8', 'fortran_order': False, 'shape': (4611686018427387904, 4)}"
    for data, cause in [
        (whole[:-1], "truncated"),
        (whole[:40], "truncated"),
        (whole + whole, "more than one array"),
        (npy(huge), "too large"),
        (npy("{'descr': '<f8'}"), "lacks"),
    ]:
        (tmp_path / "x.npy").write_bytes(data)
        assert cause in akctl.error(f"{command} x.npy")
        assert cause in akctl.error(command, data)


def test_wrong_arguments_name_the_limit(akctl):
    x = np.arange(6).reshape(2, 3)
    assert_same(akctl.array("topk -k 4 --axis 1", x), x[:, ::-1])
    assert "--axis is 2, but the input has 2 axes" in akctl.error("sort --axis 2", x)
    assert "holds i64, but --dtype is f32" in akctl.error("sort --dtype f32", x)
    assert "does not fit" in akctl.error("reduce sum", np.full(3, 2**62))
    assert akctl.text("reduce sum --wrap", np.full(4, 2**62)) == "0\n"


def digits(text):
    mantissa = text.split("e")[0]
    return mantissa.replace(".", "").replace("-", "").strip("0")


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_floats_print_in_the_shortest_form_and_read_back(akctl, rng, dtype):
    info = np.finfo(dtype)
    any_bits = np.arange(1 << 16, dtype="u2") if dtype == "f2" else rng.bytes(32000)
    with np.errstate(over="ignore"):
        usual = (rng.standard_normal(20000) * 10.0 ** rng.integers(-20, 20, 20000)).astype(dtype)
    powers = np.ldexp(1.0, np.arange(info.minexp - info.nmant, info.maxexp)).astype(dtype)
    x = np.concatenate([np.frombuffer(any_bits, dtype), usual, powers])
    x = np.sort(x[np.isfinite(x) & (x != 0)])
    text = akctl.text("sort", x)
    assert [digits(line) for line in text.split()] == [
        digits(np.format_float_scientific(value)) for value in x
    ]
    assert_same(akctl.array(f"sort --dtype {x.dtype.name} --format text", text), x)


def test_results_as_text_and_json(akctl, tmp_path):
    x = np.array([[1.5, np.nan], [-np.inf, 1e-5]])
    assert akctl.text("sort", x) == "-inf\n1e-05\n1.5\nnan\n"
    assert json.loads(akctl.text("sort --axis 1 --json", x)) == [[1.5, None], ["-inf", 1e-5]]
    assert json.loads(akctl.text("topk -k 1 --json", x)) == {"values": [1.5], "indices": [0]}
    akctl.run("sort --axis 0 -o x.csv", x)
    assert (tmp_path / "x.csv").read_text() == "-inf,1e-05\n1.5,nan\n"
    days = np.array(["2024-02-29", "NaT", "1969-12-31"], "M8[D]")
    assert akctl.text("sort", days) == "1969-12-31\n2024-02-29\nNaT\n"


SPELLINGS = """
    ? b B h H i I l L q Q p P e f d <d >d =f >H <q bool int8 uint8 int16 uint16 int32 uint32 int64
    uint64 float16 float32 float64 half single double float int uint intc uintc intp uintp byte
    ubyte short ushort longlong ulonglong datetime64[s] >timedelta64[15m]
"""


def test_a_type_may_be_spelled_as_numpy_allows(akctl):
    for name in SPELLINGS.split():
        x = np.array([3, 0, -1]).astype(name)
        file = npy(f"{{'descr': '{name}', 'fortran_order': False, 'shape': (3,)}}", x.tobytes())
        assert_same(akctl.array("sort", file), np.sort(x).astype(x.dtype.newbyteorder("=")))


def durations(rng, shape):
    x = rng.integers(-(10**9), 10**9, shape).astype("m8[ms]")
    x.flat[x.size // 3] = np.timedelta64("NaT", "ms")
    return x, np.where(np.isnat(x), np.timedelta64(0, "ms"), x)


@pytest.mark.parametrize(
    ("shape", "axis"), [((4, 5, 3), 1), ((4, 5), 1), ((2, 600_000), 1), ((2_200_000, 2), 0)]
)
def test_durations_have_a_sum_and_a_mean(akctl, rng, shape, axis):
    x, filled = durations(rng, shape)
    akctl.save(x=x)
    total, count = filled.sum(axis), (~np.isnat(x)).sum(axis)
    assert_same(akctl.array(f"reduce sum x.npy --axis {axis}"), x.sum(axis))
    assert_same(akctl.array(f"reduce mean x.npy --axis {axis}"), x.mean(axis))
    assert_same(akctl.array(f"reduce sum x.npy --axis {axis} --skip-nan"), total)
    assert_same(akctl.array(f"reduce mean x.npy --axis {axis} --skip-nan"), total / count)


def test_durations_have_a_running_sum(akctl, rng):
    x, filled = durations(rng, (4, 5, 3))
    assert_same(akctl.array("scan sum --axis 1", x), x.cumsum(1))
    assert_same(akctl.array("scan sum --skip-nan", x), filled.cumsum())
    x = np.array([1, "NaT", 2], "m8[s]")
    assert akctl.text("scan sum --exclusive --initial 10", x).split() == ["10", "11", "NaT"]


def test_a_sum_of_durations_is_exact_or_fails(akctl):
    assert akctl.text("reduce mean --skip-nan", np.array(["NaT"], "m8[s]")) == "NaT\n"
    for command in ("reduce", "scan"):
        assert "does not fit" in akctl.error(f"{command} sum", np.array([2**62] * 2, "m8[s]"))
        assert "does not fit" in akctl.error(f"{command} sum", np.array([-(2**62)] * 2, "m8[s]"))
        akctl.error(f"{command} prod", np.array([1, 2], "m8[s]"))
        akctl.error(f"{command} sum", np.array([1, 2], "M8[s]"))
