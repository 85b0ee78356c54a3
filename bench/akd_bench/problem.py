"""A case with its data in memory: how akd runs it, and whether an answer to it is right."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from akd_bench import inputs, native
from akd_bench.cases import LAYOUTS, REDUCTIONS, Case
from akd_bench.inputs import DTYPES, Array
from akd_bench.race import Contender, Failure
from akd_bench.session import Arena, Session

NATIVE_OPERATIONS = ("sort", "argsort", "sort-by-key", "topk", "reduce", "scan")
"""In the order of bench.h's enum."""
POISON = 0xA5
"""Fills outputs, so that an earlier job's answer cannot pass for this one's."""
ROUNDING = {"f16": 2**-10, "bf16": 2**-7, "f32": 2**-22, "f64": 1e-9}
"""How far a float result may be from NumPy's in f64, as a share of it. A peer adds in f32, and
gets more room."""


def _address(array: Array | None) -> int | None:
    return None if array is None else int(array.ctypes.data)


def numpy_reduction(case: Case) -> Any:
    skipping = getattr(np, f"nan{case.operation}", None) if case.skip_nan else None
    return skipping or getattr(np, case.operation)


class Problem:
    def __init__(self, case: Case, session: Session, seed: int) -> None:
        self.case, self.session = case, session
        self.input = session.shared.array("input", case.elements, DTYPES[case.type])
        self.matrix = self.input.reshape(case.rows, -1)
        self.axis = 1
        if case.layout == "columns":
            self.matrix, self.axis = self.input.reshape(-1, case.rows), 0
        has_one_pattern = case.operation in REDUCTIONS or case.layout == "ragged"
        patterned_rows = 1 if has_one_pattern else case.rows
        contents = (case.input, case.type, case.elements, patterned_rows, seed)
        if session.loaded != contents:
            inputs.fill(self.input.reshape(patterned_rows, -1), case.input, case.type, seed)
            session.loaded = contents
        self.offsets = None
        if case.layout == "ragged":
            self.offsets = session.shared.array("offsets", case.rows + 1, np.int64)
            self.offsets[:] = inputs.ragged_offsets(case.rows, case.row_length, seed)
        self.cost = native.Cost()
        self.wants_cost = True
        """Whether akd's next run is to fill in `cost`, as its untimed first does."""

    @property
    def result_type(self) -> str:
        if self.case.operation not in REDUCTIONS:
            return self.case.type
        codes = REDUCTIONS.index(self.case.operation), native.type_code(self.case.type)
        return native.type_name(native.library().akd_result_type(*codes))

    def job(self, values: Array | None = None, indices: Array | None = None) -> native.Job:
        case = self.case
        is_reduction = case.operation in REDUCTIONS
        return native.Job(
            operation=NATIVE_OPERATIONS.index(
                "reduce" if is_reduction else case.operation.removesuffix("-values")
            ),
            layout=LAYOUTS.index(case.layout),
            type=native.type_code(case.type),
            reduction=REDUCTIONS.index(case.operation) if is_reduction else 0,
            skip_nan=case.skip_nan,
            k=case.kept,
            rows=case.rows,
            length=case.row_length,
            offsets=_address(self.offsets),
            input=_address(self.input),
            values=_address(values),
            indices=_address(indices),
            index_size=0 if indices is None else indices.itemsize,
        )

    def outputs(self, arena: Arena, index_size: int = 8) -> tuple[Array | None, Array | None]:
        """The values and the indices, where the operation gives them."""
        operation, count = self.case.operation, self.case.rows * self.case.kept
        values = indices = None
        if operation != "argsort":
            values = arena.array("values", count, DTYPES[self.result_type])
            values.view(np.uint8)[:] = POISON
        if operation in ("argsort", "sort-by-key", "topk"):
            size = self.input.itemsize if operation == "sort-by-key" else index_size
            indices = arena.array("indices", count, f"i{size}")
            indices.view(np.uint8)[:] = POISON
        return values, indices

    @property
    def workspace_share(self) -> float:
        """A sort's workspace over the size of its input and output."""
        key = self.input.itemsize
        each = {"sort": 2 * key, "argsort": key + 8, "sort-by-key": 4 * key}[self.case.operation]
        return float(self.cost.workspace_bytes / (each * self.case.size))

    def akd(
        self,
        device: str,
        name: str = "akd",
        place: Callable[[Array], Array] = lambda shared: shared,
        index_size: int = 8,
    ) -> Contender:
        """`place` may copy each of the job's shared arrays to other memory, for it to use there."""
        shared = self.session.shared
        values, indices = (x if x is None else place(x) for x in self.outputs(shared, index_size))
        job = self.job(values, indices)
        job.held = [place(self.input)]
        job.input = _address(job.held[-1])
        if self.case.operation == "sort-by-key" and indices is not None:
            positions = shared.array("positions", indices.size, indices.dtype)
            positions.reshape(self.case.rows, -1)[:] = np.arange(self.case.row_length)
            job.held.append(place(positions))
            job.positions = _address(job.held[-1])
        call = functools.partial(native.library().bench_run, self.session.client, device.encode())

        def run() -> None:
            if call(job, self.cost if self.wants_cost else None):
                raise Failure(f"{name} failed: {native.last_error()}")
            self.wants_cost = False

        def is_right() -> bool:
            for output in filter(None, (job.values, job.indices)):
                if native.library().akd_fetch(self.session.client, output):
                    raise Failure(f"{name} lost its answer: {native.last_error()}")
            return self.is_answer(values, indices)

        return Contender(name, run, is_right, is_peer=False)

    def read(self) -> float:
        """Reads the input on as many threads as akd has, and gives the seconds that took."""
        arguments = self.input.ctypes.data, self.input.nbytes, self.session.threads
        return float(native.library().bench_read(*arguments))

    def is_answer(self, values: Array | None, indices: Array | None, peer: bool = False) -> bool:
        if self.case.operation in REDUCTIONS:
            return values is not None and self._is_reduction(values, peer)
        if self.case.operation == "scan":
            return values is not None and self._is_running_sum(values, peer)
        values, indices = (x if x is None else np.ascontiguousarray(x) for x in (values, indices))
        job = self.job(values, indices)
        if peer and self.case.layout == "ragged":
            job.layout = LAYOUTS.index("rows")
        return bool(native.library().bench_first_wrong_row(job, peer) < 0)

    def _is_running_sum(self, values: Array, peer: bool) -> bool:
        """An error is measured against the largest sum, since the sums may pass near zero."""
        sums = np.cumsum(self.matrix, axis=1, dtype=np.float64).reshape(-1)
        slack = (1e-3 if peer else ROUNDING[self.case.type]) * np.abs(sums).max()
        return bool(np.abs(values - sums).max() <= slack)

    @functools.cached_property
    def _expected(self) -> Array:
        case, numbers = self.case, inputs.numbers_of(self.matrix, self.case.type)
        if case.skip_nan and case.operation in ("any", "all", "count_nonzero"):
            numbers = np.where(
                np.isnan(numbers), numbers.dtype.type(case.operation == "all"), numbers
            )
        is_rounded = case.operation in ("sum", "prod", "mean") and self.result_type in ROUNDING
        options = {"dtype": np.float64} if is_rounded else {}
        if case.operation == "count_nonzero" and case.rows == 1:
            return np.array([np.count_nonzero(numbers)])
        return np.asarray(numpy_reduction(case)(numbers, axis=self.axis, **options))

    def _is_reduction(self, values: Array, peer: bool) -> bool:
        got, expected = inputs.numbers_of(values, self.result_type), self._expected
        if self.case.operation not in ("sum", "prod", "mean") or self.result_type not in ROUNDING:
            return np.array_equal(got, expected, equal_nan=True)
        if self.result_type == "f16":
            with np.errstate(over="ignore"):
                expected = expected.astype(np.float16).astype(np.float64)
        # A sum near zero has no relative accuracy, and the smallest f16 values have little.
        scale = np.fmax.reduce(
            np.abs(inputs.numbers_of(self.input[:64], self.case.type)), initial=1
        )
        terms = self.case.row_length
        slack = float(scale) * (1e-4 * terms**0.5 if peer else 1e-12 * terms)
        slack += 2**-24 * (self.result_type == "f16")
        rounding = 1e-3 if peer else ROUNDING[self.result_type]
        return np.allclose(got, expected, rounding, slack, equal_nan=True)
