"""akd.matmul beside NumPy. Small whole numbers make every order of summing give the same."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import akd
import numpy as np
import pytest
from akd._dtypes import BFLOAT16_BITS

DEVICES = ["local", "cpu", "sim"]
SHAPES = [
    ((5, 7), (7, 3)),
    ((7,), (7,)),
    ((7,), (2, 7, 3)),
    ((2, 5, 7), (7,)),
    ((4, 5, 7), (4, 7, 3)),
    ((2, 3, 5, 7), (7, 3)),
    ((2, 1, 5, 7), (3, 7, 2)),
    ((1, 1, 5, 7), (1, 7, 2)),
    ((5, 0), (0, 3)),
    ((0, 2, 5, 7), (2, 7, 3)),
]
random = np.random.default_rng(1)


@pytest.fixture(scope="session", autouse=True)
def _use_the_tests_daemon(daemon):
    os.environ["AKD_SOCKET"] = daemon.socket


def whole(shape, dtype=np.float32):
    return random.integers(-5, 6, shape).astype(dtype)


def views(x):
    """The same values, laid out in other ways."""
    yield x
    yield np.asfortranarray(x)
    yield np.flip(np.flip(x).copy())
    yield np.repeat(x, 2, -1)[..., ::2]
    yield np.repeat(x, 9, -1)[..., ::9]
    yield np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    yield x.astype(x.dtype.newbyteorder())


def assert_same(given, expected):
    assert type(given) is type(expected)
    np.testing.assert_array_equal(given, expected, strict=True)


def test_the_example_holds():
    assert doctest.testmod(akd._matmul) == (0, 1)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_shapes_and_layouts_are_as_in_numpy(device, dtype):
    for one, other in SHAPES:
        a, b = whole(one, dtype), whole(other, dtype)
        for left, right in zip(views(a), reversed(list(views(b))), strict=True):
            assert_same(akd.matmul(left, right, device=device), a @ b)


@pytest.mark.parametrize("device", DEVICES)
def test_c_is_broadcast_and_may_be_out(device):
    a, b, bias, c = whole((5, 7)), whole((7, 3)), whole(3, np.int64), whole((5, 6))
    assert_same(akd.matmul(a, b, c=bias, device=device), a @ b + bias.astype(np.float32))
    for out in (c[:, ::2], c[:, :3].copy()):
        expected = 2 * a @ b - out / 2
        assert akd.matmul(a, b, alpha=2, c=out, beta=-0.5, out=out, device=device) is out
        assert_same(out, expected)
    assert_same(akd.matmul(a, b, c=np.nan, beta=0, device=device), a @ b)
    assert_same(akd.matmul(a * np.nan, b, alpha=0, c=c[:, :3], device=device), c[:, :3])


@pytest.mark.parametrize("device", DEVICES)
def test_narrow_floats_are_summed_in_float32(device):
    ones = np.ones(2049, np.float16)
    assert_same(akd.matmul(ones, ones, dtype=np.float32, device=device), np.float32(2049))
    bfloat16 = np.full(515, 0x3F80, np.uint16).view(BFLOAT16_BITS)
    assert_same(akd.matmul(bfloat16, bfloat16, device=device), np.float32(515))
    assert_same(akd.matmul(bfloat16, bfloat16, dtype=np.float32, device=device), np.float32(515))
    assert_same(akd.matmul(bfloat16, ones[:515], device=device), np.float32(515))


def test_mixed_dtypes_are_promoted():
    a = whole((5, 7))
    for dtype in (np.float16, np.float64, np.int8, np.int64, bool):
        b = whole((7, 3), dtype)
        assert_same(akd.matmul(a, b), a @ b)


def test_resident_products_can_be_chained():
    a = whole((2, 1, 4, 4))
    square = akd.empty(a.shape, a.dtype, device="sim")
    akd.matmul(akd.share(a, device="sim"), a, out=square)
    assert_same(akd.matmul(square[0, 0], square[1, 0, ::-1]), (a @ a)[0, 0] @ (a @ a)[1, 0, ::-1])
    assert_same(akd.matmul(a[:, 0], square), a[:, 0] @ (a @ a))


def test_auto_multiplies_a_shared_array_in_this_process():
    square = akd.share(whole((400, 400)))
    with akd.profile() as jobs:
        akd.matmul(square, square)
    assert [job.device for job in jobs] == ["local"]


def run_python(script, **variables):
    command = [sys.executable, "-c", f"import akd\n{script}"]
    return subprocess.check_output(command, env={**os.environ, **variables}, text=True)


@pytest.fixture
def no_system_openblas(tmp_path):
    """Gives the folder of NumPy's own copy, and variables that hide the system's."""
    bundled = Path(np.__file__).parent.with_name("numpy.libs")
    if not bundled.exists():
        pytest.skip("needs a NumPy from pip")
    (tmp_path / "libopenblas.so.0").touch()
    return bundled, {"LD_LIBRARY_PATH": str(tmp_path)}


def test_python_can_use_the_openblas_that_numpy_has_loaded(no_system_openblas):
    script = "print(akd.matmul([[1.0, 2], [3, 4]], [[1.0, 0], [10, 1]], device='local').tolist())"
    assert run_python(script, **no_system_openblas[1]) == "[[21.0, 2.0], [43.0, 4.0]]\n"


@pytest.mark.parametrize("installer", ["pip", "conda"])
def test_a_wheels_programs_find_the_environments_openblas(
    build_dir, start_daemon, no_system_openblas, tmp_path, installer
):
    bundled, variables = no_system_openblas
    prefix = tmp_path / "env [a,b]"
    packages = prefix / "lib/python3.11/site-packages"
    programs, libraries = packages / "akd/bin", packages / "akd/lib/akd"
    for folder in (programs, libraries):
        folder.mkdir(parents=True)
    shutil.copy(build_dir / "bin/akd", programs)
    for library in (*build_dir.glob("lib/libakd*.so.0"), *build_dir.glob("lib/akdsleef.*")):
        shutil.copy(library, libraries)
    if installer == "pip":
        (packages / "numpy.libs").symlink_to(bundled)
    else:
        for library in bundled.iterdir():
            name = "libopenblas.so.0" if "openblas" in library.name else library.name
            (prefix / "lib" / name).symlink_to(library)
    (tmp_path / "a.txt").write_text("1 2\n3 4\n")
    variables["LD_LIBRARY_PATH"] += f":{libraries}"
    with start_daemon(environment=variables, folder=programs) as daemon:
        for device in ("local", "cpu"):
            command = [build_dir / "bin/akctl", "matmul", "a.txt", "a.txt", "--device", device]
            environment = {**daemon.environment, **variables}
            printed = subprocess.check_output(command, env=environment, cwd=tmp_path, text=True)
            assert printed.split() == ["7", "10", "15", "22"]


def test_a_build_for_openmp_brings_no_runtime_into_the_process(tmp_path):
    library, source = tmp_path / "openblas.so", Path(__file__).with_name("openmp_blas.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-fopenmp", source, "-o", library], check=True)
    script = """print(akd.matmul([[1.0, 2], [3, 4]], [[1.0, 0], [10, 1]], device='local').tolist())
print('libgomp' in open('/proc/self/maps').read())"""
    assert run_python(script, AKD_OPENBLAS=library) == "[[21.0, 2.0], [43.0, 4.0]]\nFalse\n"


@pytest.mark.parametrize(
    ("a", "b", "options", "error", "words"),
    [
        (whole((2, 3)), whole((4, 5)), {}, ValueError, "(2, 3) and (4, 5)"),
        (whole((2, 1, 3)), whole((4, 3, 5)), {}, ValueError, "(2, 1, 3) and (4, 3, 5)"),
        (1.0, [1.0], {}, ValueError, "() and (1,)"),
        ([1], [1], {}, TypeError, "not i64"),
        ([1j], [1.0], {}, TypeError, "list of complex"),
        ([1.0], [1.0], {"c": [1, 2]}, ValueError, "c has the shape (2,)"),
        ([1.0], [1.0], {"c": 1j}, TypeError, "c is complex"),
        ([1.0], [1.0], {"alpha": "2"}, TypeError, "alpha is '2'"),
        ([1.0], [1.0], {"dtype": np.float32}, TypeError, "result_type f32"),
        ([1.0], [1.0], {"dtype": np.longdouble}, TypeError, "dtype is"),
    ],
)
def test_mistakes_are_named(a, b, options, error, words):
    with pytest.raises(error, match=re.escape(words)) as raised:
        akd.matmul(a, b, **options)
    assert isinstance(raised.value, akd.Error)
