"""matmul, nearest and sample, against NumPy."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_arrays import assert_same


@pytest.mark.parametrize(
    ("left", "right", "types"),
    [
        ((7, 5), (5, 3), "f4 f4 f4"),
        ((5,), (5, 3), "f2 f4 f4"),
        ((2, 3, 4, 5), (5,), "i4 f4 f8"),
        ((2, 4, 5), (2, 5, 3), "f2 f2 f2"),
        ((4, 5), (2, 5, 3), "i1 i8 f8"),
        ((5,), (5,), "f8 f8 f8"),
        ((2, 0), (0, 3), "f4 f4 f4"),
    ],
)
def test_matmul_has_numpys_shapes(akctl, rng, left, right, types):
    left_type, right_type, result_type = types.split()
    a, b = rng.integers(-9, 9, left), rng.integers(-9, 9, right)
    akctl.save(a=np.asfortranarray(a, left_type))
    assert_same(akctl.array("matmul a.npy", b.astype(right_type)), (a @ b).astype(result_type))


def test_matmul_reads_the_text_that_it_writes(akctl):
    akctl.save(a="p;q\n1;2\n3;0,5\n")
    square = akctl.text("matmul a.csv a.csv")
    assert square == "7\t3\n4.5\t6.25\n"
    assert akctl.text("matmul - a.csv --device cpu", square) == "16\t15.5\n23.25\t12.125\n"


def test_integers_are_rounded_only_if_that_is_asked_for(akctl):
    akctl.save(large=f"{2**27 + 1}\n1\n", other=f"1\n{2**27}\n")
    assert "--result-type f64" in akctl.error("matmul large.csv large.csv")
    assert akctl.array("matmul large.csv large.csv --result-type f64") > 2**54
    assert akctl.text("matmul large.csv other.csv") == f"{2**28 + 1}\n"
    akctl.save(points=f"{2**24},0\n{2**24 + 1},0\n")
    assert "16777217, which f32 would round" in akctl.error("nearest points.csv points.csv -k 1")
    akctl.run("nearest points.csv points.csv -k 1 --dtype f32")


@pytest.mark.parametrize(("metric", "dtype"), [("ip", "f4"), ("cosine", "f2"), ("l2", "u1")])
def test_nearest_agrees_with_a_full_sort(akctl, rng, tmp_path, metric, dtype):
    base, queries = rng.integers(1, 100, (60, 9)), rng.integers(1, 100, (4, 9))
    akctl.save(base=base.astype(dtype))
    products = queries @ base.T
    scores = {
        "ip": products,
        "cosine": products / np.outer(*(np.linalg.norm(x, axis=1) for x in (queries, base))),
        "l2": ((queries[:, None] - base) ** 2).sum(-1),
    }[metric]
    best = np.argsort(scores if metric == "l2" else -scores, kind="stable")[:, :5]
    found = akctl.array(f"nearest base.npy -k 5 --metric {metric} --indices i.npy", queries)
    assert_same(np.load(tmp_path / "i.npy"), best)
    assert_allclose(found, np.take_along_axis(scores, best, 1), rtol=1e-6)


def test_nearest_in_a_named_array_raw_binary_and_text(akctl, tmp_path):
    points = np.array([[0, 0], [3, 4], [1, 1]], "f4")
    points.tofile(tmp_path / "points.bin")
    akctl.save(points="x,y\n0,0\n3,4\n1,1\n")
    akctl.run("put nearest-points", points)
    for base in ["@nearest-points", "points.csv", "points.bin --dtype f32 --width 2"]:
        found = akctl.text(f"nearest {base} -k 2 --metric l2", "3 3\n0.5 0\n")
        assert found == "0\t1\t1\n0\t2\t8\n1\t0\t0.25\n1\t2\t1.25\n"
    akctl.run("drop nearest-points")
    result = akctl.run("nearest points.csv -k 1 --json", np.array([0.1, 0]))
    assert json.loads(result.stdout) == {"scores": [0.3], "indices": [1]}


def test_nearest_takes_floats_as_f32_only_if_that_keeps_their_digits(akctl, rng):
    akctl.save(points="100000.001,0\n100000.002,0\n", wide=np.array([[1 / 3, 0]]))
    assert "100000.001, which f32 would round" in akctl.error("nearest points.csv points.csv -k 1")
    assert "which f32 would round" in akctl.error("nearest wide.npy wide.npy -k 1")
    akctl.run("nearest points.csv points.csv -k 1 --dtype f32")
    floats = np.float32(rng.normal(size=2000) * 10.0 ** rng.integers(-30, 30, 2000))
    for form in ("{!s}", "{:.6g}", "{:.7g}", "{:.8f}", "{:.9g}", "{:.12g}", "{:.16g}", "{:.18e}"):
        akctl.save(points="".join(f"{form.format(each)},0.1\n" for each in floats))
        akctl.run("nearest points.csv -k 1", "0 1\n")


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        ("matmul m.npy m.npy", "", "(3, 2), and m.npy has (3, 2)"),
        ("matmul m.npy", "2024-01-01\n2024-01-02\n", "holds dates"),
        ("nearest m.npy -k 4", "1,2\n", "has only 3 vectors"),
        ("nearest m.npy -k 1", "1,2,3\n", "(1, 3), but the vectors of m.npy have 2"),
        ("nearest m.npy -k 1", "1 2\n3 4 5\n6 7\n", "line 2: it has 3 cells"),
        ("nearest m.npy -k 1", "1,2\n3,\n", "line 2: it has 1"),
        ("nearest m.npy -k 1", ",0\n0,5\n", "line 1: cell 1 is empty"),
        ("nearest m.npy -k 1", ",a\n0,5\n", "may hold labels"),
        ("nearest m.npy -k 1", "1e300,1\n", "too large for f32"),
        ("nearest @absent -k 1", "1,2\n", "absent"),
    ],
)
def test_matrices_that_do_not_fit_are_refused(akctl, words, text, message):
    akctl.save(m=np.ones((3, 2), "f4"))
    assert message in akctl.error(words, text)


def test_sample_draws_from_each_row_by_its_options(akctl):
    logits = np.tile(np.log(np.float32([1, 4, 3, 2])), (2, 200, 1))
    for options, kept in [("", 4), ("--top-k 2", 2), ("--top-p 0.8", 3), ("--min-p 0.7", 2)]:
        tokens = akctl.array(f"sample --seed 7 {options}", logits)
        assert tokens.shape == (2, 200)
        assert set(tokens.ravel()) == set([1, 2, 3, 0][:kept])
    assert_same(akctl.array("sample --seed 7 --min-p 0.7", logits), tokens)
    assert not np.array_equal(*(akctl.array("sample", logits) for _ in range(2)))
    assert akctl.text("sample --temperature 0", "1 9 2\n5 0 1\n") == "1\n0\n"
    assert "top_p is 90" in akctl.error("sample --top-p 90", "1 2\n")
