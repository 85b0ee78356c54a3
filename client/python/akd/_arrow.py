"""Arrow's arrays, whoever made them, and libakd's calls on them.

nanoarrow speaks the PyCapsule interface. It is imported on first use, since that takes 20 ms.
"""

import enum
import functools
import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import akd
from akd._column import NULLABLE_INT64
from akd._types import NumPyArray

_ORDERED = 1

_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_DTYPES: dict[str, np.dtype[Any]] = {
    **{code: np.dtype(name) for code, name in zip("bcCsSiIlLefg", "?bBhHiIlLefd", strict=True)},
    **{f"ts{code}:": np.dtype(f"M8[{unit}]") for code, unit in _UNITS.items()},
    **{f"tD{code}": np.dtype(f"m8[{unit}]") for code, unit in _UNITS.items()},
    "tdD": np.dtype("M8[D]"),
}
_FORMATS = {dtype: code for code, dtype in _DTYPES.items()}
_DTYPES.update({"tdm": np.dtype("M8[ms]"), "n": np.dtype(np.float64)})


class Kind(enum.Enum):
    NUMBER = enum.auto()
    """Bools too."""
    TIME = enum.auto()
    """Dates and durations."""
    DECIMAL = enum.auto()
    TEXT = enum.auto()
    ORDINAL = enum.auto()
    """Values that have an order and no arithmetic, such as times of day."""
    OPAQUE = enum.auto()
    """Values that can only be moved."""


_EXTENSIONS = {
    b"arrow.bool8": Kind.NUMBER,
    b"arrow.json": Kind.TEXT,
    b"arrow.uuid": Kind.ORDINAL,
    b"pandas.period": Kind.ORDINAL,
}


@functools.cache
def nanoarrow() -> Any:
    return importlib.import_module("nanoarrow")


@functools.lru_cache(64)
def schema_of(code: str) -> Any:
    """From a format string."""
    return nanoarrow().c_schema(nanoarrow().int8()).modify(format=code, validate=False)


def _bits(flags: NumPyArray) -> NumPyArray:
    return np.packbits(flags, bitorder="little")


@dataclass(frozen=True)
class ArrowData:
    schema: Any
    chunks: Sequence[Any]
    dictionary: "ArrowData | None" = None
    """For chunks that are indices, and have none of their own."""

    @staticmethod
    def of(given: Any) -> "ArrowData":
        """From anything that has the PyCapsule interface. A stream is read to its end."""
        with nanoarrow().c_array_stream(given) as stream:
            return ArrowData(stream.get_schema(), list(stream))

    @staticmethod
    def of_buffers(
        schema: Any, length: int, nulls: NumPyArray | None, *buffers: NumPyArray
    ) -> "ArrowData":
        count = 0 if nulls is None else int(np.count_nonzero(nulls))
        validity = ~_bits(nulls) if nulls is not None and count else None
        raw = [np.ascontiguousarray(each).reshape(-1).view(np.uint8) for each in buffers]
        array = nanoarrow().c_array_from_buffers(
            schema, length, [validity, *raw], count, validation_level="none"
        )
        return ArrowData(schema, [array])

    @staticmethod
    def of_numpy(
        values: NumPyArray, nulls: NumPyArray | None = None, schema: Any = None
    ) -> "ArrowData":
        """For a vector of numbers or times. NaT is a null."""
        schema = schema or schema_of(_FORMATS[values.dtype])
        if values.dtype.kind in "mM":
            nulls = np.isnat(values)
        stored = _bits(values) if schema.format == "b" else values
        stored = stored.astype(np.int32) if schema.format == "tdD" else stored
        return ArrowData.of_buffers(schema, len(values), nulls, stored)

    @staticmethod
    def of_strings(strings: NumPyArray) -> "ArrowData":
        """For an array of S, U, StringDType or objects, taken flat."""
        missing = getattr(
            strings.dtype, "na_object", getattr(sys.modules.get("pandas"), "NA", None)
        )
        dtype = object if strings.dtype.kind == "T" else strings.dtype.newbyteorder("=")
        flat = np.require(strings, dtype, ["C", "A"]).reshape(-1)
        offsets, data, nulls, are_bytes = akd._core.pack_strings(
            flat, None if isinstance(missing, str) else missing
        )
        schema = schema_of("Z" if are_bytes else "U")
        return ArrowData.of_buffers(schema, len(flat), nulls, offsets, data)

    def __len__(self) -> int:
        return sum(chunk.length for chunk in self.chunks)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        streams = importlib.import_module("nanoarrow.c_array_stream").CArrayStream
        stream = streams.from_c_arrays(list(self.chunks), self.schema, validate=False)
        return stream.__arrow_c_stream__(requested_schema)

    def field(self, number: int) -> "ArrowData":
        """For a stream of record batches."""
        children = [(batch, batch.child(number)) for batch in self.chunks]
        return ArrowData(
            self.schema.child(number),
            [
                child if child.length == batch.length else child[batch.offset :][: batch.length]
                for batch, child in children
            ],
        )

    def ordered(self) -> "ArrowData":
        """The same dictionary column, with its entries' order as its own."""
        schema = self.schema.modify(flags=self.schema.flags | _ORDERED, validate=False)
        return replace(self, schema=schema)

    # ---- Its type ----

    @property
    def is_dictionary(self) -> bool:
        return self.dictionary is not None or self.schema.dictionary is not None

    @property
    def is_ordered(self) -> bool:
        return self.is_dictionary and bool(self.schema.flags & _ORDERED)

    def dictionaries(self) -> list["ArrowData"]:
        if self.dictionary is not None:
            return [self.dictionary]
        return [ArrowData(self.schema.dictionary, [chunk.dictionary]) for chunk in self.chunks]

    @functools.cached_property
    def value_schema(self) -> Any:
        if self.dictionary is not None:
            return self.dictionary.schema
        return self.schema if self.schema.dictionary is None else self.schema.dictionary

    @property
    def format(self) -> str:
        code: str = self.value_schema.format
        return code

    @functools.cached_property
    def extension(self) -> bytes | None:
        metadata = self.value_schema.metadata
        return None if metadata is None else dict(metadata.items()).get(b"ARROW:extension:name")

    @functools.cached_property
    def kind(self) -> Kind:
        code = self.format
        if self.extension is not None:
            return _EXTENSIONS.get(self.extension, Kind.OPAQUE)
        if code[:4] in _DTYPES:
            return Kind.TIME if code[0] == "t" else Kind.NUMBER
        if code.startswith("d:") or code == "_pli128":
            return Kind.DECIMAL
        if code in ("u", "U", "vu", "z", "Z", "vz") or code.startswith("w:"):
            return Kind.TEXT
        return Kind.ORDINAL if code.startswith(("tt", "tiM")) else Kind.OPAQUE

    @property
    def dtype(self) -> np.dtype[Any]:
        """Of a number or a time."""
        return np.dtype(bool) if self.extension else _DTYPES[self.format[:4]]

    @property
    def zone(self) -> str | None:
        return self.format[4:] or None if self.format.startswith("ts") else None

    @property
    def scale(self) -> int:
        """A decimal's digits after the point."""
        return int(self.format.split(",")[1]) if "," in self.format else 0

    @property
    def decimal_bytes(self) -> int:
        return int([*self.format.split(",")[2:], "128"][0]) // 8

    @property
    def null_count(self) -> int:
        """As its chunks say. One that has not counted its own gives -1."""
        return sum(chunk.null_count for chunk in self.chunks)

    @property
    def may_have_nulls(self) -> bool:
        if self.format == "n" or any(chunk.null_count for chunk in self.chunks):
            return True
        return self.is_dictionary and any(each.may_have_nulls for each in self.dictionaries())

    # ---- Its rows ----

    def capsules(self) -> tuple[Any, ...]:
        return (
            self.schema.__arrow_c_schema__(),
            tuple(chunk.__arrow_c_array__()[1] for chunk in self.chunks),
            None if self.dictionary is None else self.dictionary.chunks[0].__arrow_c_array__(),
        )

    def values(
        self,
        name: str,
        dtype: np.dtype[Any],
        nulls: NumPyArray | None = None,
        unfilled: bool = False,
    ) -> NumPyArray:
        """As akd_values gives them. `nulls` is room for a bool for each row."""
        packed = (Key(name, (self,)).packed(),)
        return akd._core.values(None, None, len(self), packed, dtype, nulls, unfilled)

    def take(self, name: str, indices: NumPyArray) -> "ArrowData":
        """For contiguous int64 indices, where -1 gives a null."""
        array = akd._core.take_column(
            None, None, len(self), (Key(name, (self,)).packed(),), indices
        )
        return ArrowData(self.schema, [nanoarrow().c_array(array, self.schema)])


class Key(NamedTuple):
    """A column to order by."""

    name: str
    parts: tuple[ArrowData | NumPyArray, ...]
    """One, unless further rows are to be compared with its own."""
    descending: bool = False
    nan_first: bool = False
    for_membership: bool = False

    @property
    def length(self) -> int:
        return sum(map(len, self.parts))

    def packed(self) -> tuple[Any, ...]:
        parts = tuple(at.capsules() if isinstance(at, ArrowData) else at for at in self.parts)
        return (self.name.encode(errors="replace"), parts, *self[2:])


# In these, `job` is the device and the timeout.


def combine_keys(keys: Sequence[Key], *job: Any, nulls_as_nan: bool = False) -> NumPyArray:
    """One number for each row, which orders as the row does."""
    packed = tuple(key.packed() for key in keys)
    return akd._core.keys(*job, keys[0].length, packed, nulls_as_nan, NULLABLE_INT64)


def order_rows(keys: Sequence[Key], k: int | None, indices: NumPyArray, *job: Any) -> NumPyArray:
    """Fills `indices` with the first k of the rows' stable order, or with all of it."""
    packed = tuple(key.packed() for key in keys)
    akd._core.order_table(*job, keys[0].length, packed, -1 if k is None else k, indices)
    return indices
