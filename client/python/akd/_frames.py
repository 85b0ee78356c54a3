"""Each library's columns and tables: how they become Arrow's arrays, and how results go back.

`np.asarray` will not do: beside a null it makes integers floats, and it drops zones and the order
of categories.
"""

import dataclasses
import datetime
import decimal
import importlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from akd._arrow import ArrowData, Kind, nanoarrow, schema_of
from akd._errors import ArgumentError, DTypeError
from akd._library_column import LibraryColumn
from akd._types import NumPyArray

# The dtype of an extension array that only wraps a NumPy one, before pandas 2.1 and since.
_NUMPY_WRAPPERS = ("PandasDtype", "NumpyEADtype")
# DuckDB exports these in a form that orders otherwise than they do.
_OPAQUE_IN_DUCKDB = ("bit", "bignum", "varint", "time with time zone", "uhugeint")


@dataclasses.dataclass(frozen=True)
class Table:
    names: Sequence[Any]
    column: Callable[[int], Any]
    """By its number."""
    rows: Callable[[NumPyArray], Any]
    """By a vector of int64, each in range, as a table of the same library."""


def _import_pyarrow(purpose: str) -> Any:
    try:
        return importlib.import_module("pyarrow")
    except ImportError:
        raise DTypeError(f"akd needs pyarrow to {purpose}") from None


# ---- NumPy ----


class NumPyStrings(LibraryColumn):
    """An array of S, U, StringDType or objects, of any shape."""

    def __init__(self, given: Any, name: str, label: str) -> None:
        super().__init__(given, name, label)
        self.is_nullable = given.dtype.kind == "O" or hasattr(given.dtype, "na_object")

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.given.shape)

    def _export(self) -> ArrowData:
        return ArrowData.of_strings(self.given)

    def _take(self, indices: NumPyArray, has_nulls: bool, keeps_labels: bool) -> Any:
        flat = self.given.reshape(-1)
        taken = flat[indices] if len(flat) else np.zeros(len(indices), flat.dtype)
        if has_nulls:
            blank = None if flat.dtype.kind == "O" else getattr(flat.dtype, "na_object", "")
            taken[indices < 0] = blank
        return taken

    def _import(self, data: ArrowData) -> Any:
        raise DTypeError(f"{self.label} has strings, which give no numbers")

    def _as_matrix(self, flat: Any, rows: int, width: int) -> Any:
        return flat.reshape(rows, width)

    def _shaped(self, flat: Any, shape: tuple[int, ...]) -> Any:
        return flat.reshape(shape)

    def to_list(self, own: Any) -> list[Any]:
        return list(own.reshape(-1).tolist())

    def from_list(self, items: list[Any]) -> ArrowData:
        return ArrowData.of_strings(np.fromiter(items, object, len(items)))


class NumPyObjects(NumPyStrings):
    """Decimals, dates or bools, as pandas reads them from Parquet. pyarrow converts them."""

    @property
    def is_plain(self) -> bool:
        return False

    def _export(self) -> ArrowData:
        items = self.given.reshape(-1)
        kinds = {type(item) for item in items if is_value(item)}
        if len(kinds) > 1:
            names = ", ".join(sorted(kind.__name__ for kind in kinds))
            raise TypeError(f"its objects must have one type, but have {names}")
        if (kind := kinds.pop()) not in (decimal.Decimal, datetime.date, bool):
            raise TypeError(
                f"its objects are {kind.__name__}, and not str, bytes, Decimal, date or bool: "
                "give it a dtype of its own"
            )
        pyarrow = _import_pyarrow(f"read objects of {kind.__name__}")
        return ArrowData.of(pyarrow.array(items, from_pandas=True))

    def _import(self, data: ArrowData) -> Any:
        made = sys.modules["pyarrow"].chunked_array(data)
        is_float = data.kind is Kind.NUMBER and data.dtype.kind == "f"
        return np.array(made) if is_float else np.array(made.to_pylist(), object)

    def _as_scalar(self, taken: Any) -> Any:
        return taken[0] if is_value(taken[0]) else None


def is_value(item: object) -> bool:
    """Whether it is none of the objects that stand for a null."""
    is_nan = isinstance(item, float) and item != item
    return not is_nan and type(item).__name__ not in ("NoneType", "NAType", "NaTType")


def numpy_column(array: Any, name: str, label: str) -> LibraryColumn:
    first = next(filter(is_value, array.flat), None) if array.dtype.kind == "O" else None
    has_strings = first is None or isinstance(first, str | bytes)
    return (NumPyStrings if has_strings else NumPyObjects)(array, name, label)


def mapping_table(given: Any, take: Callable[..., Any]) -> Table:
    """A dict of columns, or a vector of records."""
    if isinstance(given, np.ndarray):
        fields = given.dtype.names or ()
        return Table(fields, lambda at: given[fields[at]], lambda indices: take(given, indices))
    names = list(given)
    for name in names:
        if not hasattr(given[name], "__len__"):
            raise DTypeError(f"column {name!r} is {given[name]!r}, but must be a vector")
    if len({len(given[name]) for name in names}) > 1:
        listed = ", ".join(f"{name!r} has {len(given[name])}" for name in names)
        raise ArgumentError(f"the columns must have one length, but {listed}")
    return Table(
        names,
        lambda at: given[names[at]],
        lambda indices: {name: take(given[name], indices, axis=0) for name in names},
    )


# ---- pyarrow, and any other library that has Arrow's PyCapsule interface ----


def _take_arrow(data: ArrowData, name: str, indices: NumPyArray) -> ArrowData:
    """libakd takes flat columns, and pyarrow the rest."""
    if data.kind is not Kind.OPAQUE:
        return data.take(name, indices)
    pyarrow = _import_pyarrow(f"move column {name!r}")
    listed = pyarrow.array(indices, mask=indices < 0)
    return ArrowData.of(pyarrow.chunked_array(data).take(listed).combine_chunks())


def _batch(schema: Any, length: int, columns: list[ArrowData]) -> ArrowData:
    children = [column.chunks[0] for column in columns]
    array = nanoarrow().c_array_from_buffers(
        schema, length, [None], 0, children=children, validation_level="none"
    )
    return ArrowData(schema, [array])


def _as_lists(values: ArrowData, rows: int, width: int) -> ArrowData:
    values = values if values.chunks else values.take("", np.empty(0, np.int64))
    schema = nanoarrow().c_schema(nanoarrow().fixed_size_list(values.schema, 1))
    return _batch(schema.modify(format=f"+w:{width}", validate=False), rows, [values])


def _take_batches(data: ArrowData, indices: NumPyArray) -> ArrowData:
    fields = [data.field(at) for at in range(data.schema.n_children)]
    taken = [_take_arrow(field, field.schema.name, indices) for field in fields]
    return _batch(data.schema, len(indices), taken)


class PyArrowColumn(LibraryColumn):
    def _export(self) -> ArrowData:
        return ArrowData.of(self.given)

    def _take(self, indices: NumPyArray, has_nulls: bool, keeps_labels: bool) -> Any:
        return self._import(_take_arrow(ArrowData.of(self.given), self.name, indices))

    def _import(self, data: ArrowData) -> Any:
        pyarrow = sys.modules["pyarrow"]
        chunked = pyarrow.chunked_array(data)
        return chunked if isinstance(self.given, pyarrow.ChunkedArray) else chunked.chunk(0)

    def _as_matrix(self, flat: Any, rows: int, width: int) -> Any:
        return self._import(_as_lists(ArrowData.of(flat), rows, width))

    def to_list(self, own: Any) -> list[Any]:
        return list(own.to_pylist())

    def from_list(self, items: list[Any]) -> ArrowData:
        kind = self.given.type
        made = sys.modules["pyarrow"].array(items, getattr(kind, "value_type", kind))
        _check_unchanged(items, made.to_pylist())
        return ArrowData.of(made)


def _check_unchanged(items: list[Any], stored: list[Any]) -> None:
    for item, kept in zip(items, stored, strict=True):
        if item is not None and item == item and item != kept:
            raise ValueError(f"{item!r} would become {kept!r}")


def pyarrow_table(given: Any) -> Table:
    def rows(indices: NumPyArray) -> Any:
        columns = zip(given.columns, given.schema.names, strict=True)
        taken = [PyArrowColumn(column, name, name).rows(indices) for column, name in columns]
        return type(given).from_arrays(taken, schema=given.schema)

    return Table(given.schema.names, given.column, rows)


@dataclasses.dataclass(frozen=True)
class Stream:
    """What an unknown library, or DuckDB, has exported. It is read once, since it may not last."""

    data: ArrowData
    duckdb_types: Sequence[str] | None = None

    @staticmethod
    def of(given: Any) -> "Stream":
        is_duckdb = type(given).__name__ == "DuckDBPyRelation"
        types = [kind.id for kind in given.types] if is_duckdb else None
        return Stream(ArrowData.of(given), types)

    @property
    def is_table(self) -> bool:
        """Batches of records, and not a column of them that may have nulls."""
        return self.data.format == "+s" and not self.data.may_have_nulls

    def __len__(self) -> int:
        return len(self.data)

    def field(self, number: int) -> ArrowData | None:
        field, kind = self.data.field(number), (self.duckdb_types or [""] * (number + 1))[number]
        return field.ordered() if kind == "enum" else None if kind in _OPAQUE_IN_DUCKDB else field

    def give_back(self, data: ArrowData) -> Any:
        """A relation for DuckDB, and otherwise nanoarrow's Array."""
        array = nanoarrow().Array(data)
        return array if self.duckdb_types is None else sys.modules["duckdb"].from_arrow(array)


class StreamColumn(LibraryColumn):
    """A table of one column will do, and results are then such tables too."""

    given: Stream

    def __init__(self, given: Any, name: str, label: str, number: int | None = None) -> None:
        super().__init__(given if isinstance(given, Stream) else Stream.of(given), name, label)
        is_single = self.given.is_table and self.given.data.schema.n_children == 1
        self._number = 0 if is_single else number

    def _export(self) -> ArrowData | None:
        return self.given.data if self._number is None else self.given.field(self._number)

    def _take(self, indices: NumPyArray, has_nulls: bool, keeps_labels: bool) -> Any:
        data = self.given.data
        if self.given.is_table:
            return self.given.give_back(_take_batches(data, indices))
        return self.given.give_back(_take_arrow(data, self.name, indices))

    def _import(self, data: ArrowData) -> Any:
        if self._number is not None:
            name = self.given.data.schema.child(self._number).name
            schema = nanoarrow().c_schema(nanoarrow().struct({name: data.schema}, nullable=False))
            data = _batch(schema, len(data), [data])
        return self.given.give_back(data)

    def _as_matrix(self, flat: Any, rows: int, width: int) -> Any:
        return self._import(_as_lists(self._column_of(flat), rows, width))

    def _column_of(self, own: Any) -> ArrowData:
        data = own.data if isinstance(own, Stream) else ArrowData.of(own)
        return data if self._number is None else data.field(self._number)

    def to_list(self, own: Any) -> list[Any]:
        return list(nanoarrow().Array(self._column_of(own)).to_pylist())

    def from_list(self, items: list[Any]) -> ArrowData:
        made = nanoarrow().Array(items, self.data.value_schema)
        _check_unchanged(items, made.to_pylist())
        return ArrowData.of(made)


def stream_table(given: Any) -> Table | None:
    stream = Stream.of(given)
    if not stream.is_table:
        return None
    names = [child.name for child in stream.data.schema.children]
    return Table(
        names,
        lambda at: StreamColumn(stream, names[at], f"column {names[at]!r}", at),
        lambda indices: stream.give_back(_take_batches(stream.data, indices)),
    )


# ---- Polars ----


class PolarsColumn(LibraryColumn):
    def _export(self) -> ArrowData | None:
        # Objects are exported as their addresses.
        is_opaque = self.given.dtype == sys.modules["polars"].Object
        return None if is_opaque else ArrowData.of(self.given)

    def _take(self, indices: NumPyArray, has_nulls: bool, keeps_labels: bool) -> Any:
        listed = sys.modules["polars"].Series(indices)
        return self.given.gather(listed.set(listed < 0, None) if has_nulls else listed)

    def _import(self, data: ArrowData) -> Any:
        return sys.modules["polars"].Series(data).alias(self.given.name)

    def _as_matrix(self, flat: Any, rows: int, width: int) -> Any:
        return flat.reshape((rows, width))

    def to_list(self, own: Any) -> list[Any]:
        return list(own.to_list())

    def from_list(self, items: list[Any]) -> ArrowData:
        made = sys.modules["polars"].Series(items, dtype=self.given.dtype)
        _check_unchanged(items, made.to_list())
        return ArrowData.of(made)


def polars_table(given: Any) -> Table:
    return Table(given.columns, given.to_series, given.__getitem__)


# ---- pandas, which may not have pyarrow ----


def is_held_by_numpy(given: Any) -> bool:
    """For pandas' columns."""
    return isinstance(given.dtype, np.dtype) or type(given.dtype).__name__ in _NUMPY_WRAPPERS


def _export_categories(categories: Any) -> ArrowData | None:
    if not is_held_by_numpy(categories):
        data = PandasColumn(categories, "", "")._export()
        if data is None or data.kind is Kind.OPAQUE:
            return None
        # A dictionary is one chunk.
        return data if len(data.chunks) == 1 else data.take("", np.arange(len(data)))
    values = np.asarray(categories)
    if values.dtype.kind in "biufmM":
        return ArrowData.of_numpy(values)
    is_text = categories.inferred_type in ("string", "bytes", "empty")
    return ArrowData.of_strings(values) if is_text else None


def _export_categorical(array: Any) -> ArrowData | None:
    categories = _export_categories(array.categories)
    if categories is None or categories.kind is Kind.OPAQUE:
        if not array.ordered:
            return None
        # Their order is all that akd needs, and a count of months has nothing more.
        places = np.arange(len(array.categories), dtype=np.int32)
        categories = ArrowData.of_numpy(places, None, schema_of("tiM"))
    coded = dataclasses.replace(
        ArrowData.of_numpy(array.codes, array.codes < 0), dictionary=categories
    )
    return coded.ordered() if array.ordered else coded


class PandasColumn(LibraryColumn):
    """A Series, an Index or a bare array, of a dtype that is not NumPy's."""

    @property
    def is_plain(self) -> bool:
        return False

    @property
    def _array(self) -> Any:
        return getattr(self.given, "array", self.given)

    def _export(self) -> ArrowData | None:
        pandas, array, dtype = sys.modules["pandas"], self._array, self.given.dtype
        if isinstance(array, pandas.arrays.ArrowExtensionArray):
            return ArrowData.of(array.__arrow_array__())
        if isinstance(dtype, pandas.StringDtype):
            return ArrowData.of_strings(np.asarray(array, object))
        if isinstance(dtype, pandas.CategoricalDtype):
            return _export_categorical(array)
        if isinstance(dtype, pandas.DatetimeTZDtype):
            schema = schema_of(f"ts{dtype.unit[0]}:{dtype.tz}")
            return ArrowData.of_numpy(array.to_numpy(f"M8[{dtype.unit}]"), None, schema)
        missing = np.asarray(array.isna())
        if isinstance(dtype, pandas.PeriodDtype):
            schema = schema_of("l").modify(metadata={"ARROW:extension:name": "pandas.period"})
            return ArrowData.of_numpy(array.asi8, missing, schema)
        if isinstance(dtype, pandas.SparseDtype) and dtype.subtype.kind in "biufmM":
            dense = np.zeros(len(array), dtype.subtype)
            dense[~missing] = np.asarray(array[~missing])
            dense[missing] = "NaT" if dense.dtype.kind in "mM" else 0
            return ArrowData.of_numpy(dense, missing)
        if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
            return ArrowData.of_numpy(array.to_numpy(dtype.numpy_dtype, na_value=False), missing)
        return None

    def _like_given(self, array: Any, index: Any = None) -> Any:
        pandas = sys.modules["pandas"]
        if isinstance(self.given, pandas.Series):
            return pandas.Series(array, index, name=self.given.name, copy=False)
        is_index = isinstance(self.given, pandas.Index)
        return pandas.Index(array, name=self.given.name, copy=False) if is_index else array

    def _take(self, indices: NumPyArray, has_nulls: bool, keeps_labels: bool) -> Any:
        pandas, array = sys.modules["pandas"], self._array
        has_labels = keeps_labels and not has_nulls and isinstance(self.given, pandas.Series)
        if isinstance(self.given.dtype, pandas.ArrowDtype) and self.kind is not Kind.OPAQUE:
            taken = self._import_array(self.data.take(self.name, indices))
        else:
            taken = array.take(indices, allow_fill=has_nulls)
        return self._like_given(taken, self.given.index.take(indices) if has_labels else None)

    def _import_array(self, data: ArrowData) -> Any:
        pandas, dtype = sys.modules["pandas"], self.given.dtype
        if isinstance(dtype, pandas.ArrowDtype) or data.kind is Kind.DECIMAL:
            return pandas.arrays.ArrowExtensionArray(sys.modules["pyarrow"].chunked_array(data))
        nulls = np.empty(len(data), bool)
        values = data.values(self.name, data.dtype, nulls).copy()
        if data.zone:
            zone = getattr(dtype, "categories", dtype).tz
            return pandas.array(values).tz_localize("UTC").tz_convert(zone)
        arrays = pandas.arrays
        masked = {"b": arrays.BooleanArray, "f": arrays.FloatingArray}.get(values.dtype.kind)
        if values.dtype.kind in "mM":
            return pandas.array(values)
        if values.dtype.kind == "f":
            # pandas has no nullable float16, and takes a NaN among nullable floats for a null.
            values, nulls = values.astype(np.promote_types(values.dtype, "f4")), np.isnan(values)
        return (masked or arrays.IntegerArray)(values, nulls)

    def _import(self, data: ArrowData) -> Any:
        return self._like_given(self._import_array(data))

    def _as_matrix(self, flat: Any, rows: int, width: int) -> Any:
        array = getattr(flat, "array", flat)
        columns = {at: array[at::width] for at in range(width)}
        return sys.modules["pandas"].DataFrame(columns, range(rows))

    def with_same_labels(self, own: Any) -> Any:
        is_series = isinstance(own, sys.modules["pandas"].Series)
        return own.set_axis(self.given.index) if is_series else own

    def to_list(self, own: Any) -> list[Any]:
        missing = np.asarray(own.isna())
        return [None if is_null else item for item, is_null in zip(own, missing, strict=True)]

    def from_list(self, items: list[Any]) -> ArrowData:
        pandas, dtype = sys.modules["pandas"], self.given.dtype
        if isinstance(dtype, pandas.CategoricalDtype):
            codes = dtype.categories.get_indexer(pandas.Index(items, dtype=object))
            made = pandas.Categorical.from_codes(codes, dtype=dtype)
            if (made.isna() & ~pandas.isna(pandas.Index(items, dtype=object))).any():
                raise ValueError("it is not among the categories")
        else:
            made = pandas.array(items, dtype)
            _check_unchanged([None if pandas.isna(at) else at for at in items], self.to_list(made))
        return PandasColumn(made, self.name, self.label).data


def pandas_table(given: Any) -> Table:
    return Table(list(given.columns), lambda at: given.iloc[:, at], given.take)
