"""Names for what the functions take and give."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike, NDArray

from akd._resident import Array


class SupportsDLPack(Protocol):
    def __dlpack__(self, *arguments: Any, **options: Any) -> Any: ...

    def __dlpack_device__(self) -> Any: ...


class SupportsCudaArrayInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> dict[str, Any]: ...


class SupportsArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None, /) -> Any: ...


class SupportsArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None, /) -> Any: ...


NumPyArray: TypeAlias = NDArray[Any]
Input: TypeAlias = (
    ArrayLike
    | SupportsDLPack
    | SupportsCudaArrayInterface
    | SupportsArrowArray
    | SupportsArrowStream
    | Mapping[str, Any]
    | Array
)
Output: TypeAlias = NumPyArray | Array
Pair: TypeAlias = tuple[Output | None, Output | None]
