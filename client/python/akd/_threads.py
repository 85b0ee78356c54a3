"""How many threads a job on `local` may use."""

from importlib import import_module
from importlib.util import find_spec
from typing import SupportsIndex

from akd import _core
from akd._errors import ArgumentError, DTypeError

_MOST = 1024


def set_threads(n: SupportsIndex | None) -> None:
    """Limits later jobs in this process to `n` threads, the caller's included.

    With 1, akd starts none. None gives the default again: `AKD_THREADS`, else `OMP_NUM_THREADS`,
    else what the affinity mask and the cgroup's quota allow. No result depends on it.
    """
    if n is not None and (isinstance(n, bool) or not hasattr(n, "__index__")):
        raise DTypeError(f"n is {n!r}, but must be an integer or None")
    if n is not None and not 1 <= n.__index__() <= _MOST:
        raise ArgumentError(f"n is {n}, but must be from 1 to {_MOST}, or None for the default")
    _core.set_threads(0 if n is None else n.__index__())


def threads() -> int:
    """The most threads that a job on `local` may now use, the caller's included."""
    return _core.threads()


def _register_with_threadpoolctl() -> None:
    """threadpoolctl controls only the libraries that it has been told of."""
    threadpoolctl = import_module("threadpoolctl")
    if not hasattr(threadpoolctl, "register"):  # before 3.2
        return

    class Controller(threadpoolctl.LibController):  # type: ignore[misc, name-defined]
        user_api = internal_api = "akd"
        filename_prefixes = ("libakd",)
        check_symbols = ("akd_set_threads",)

        def get_num_threads(self) -> int:
            return threads()

        def set_num_threads(self, count: int) -> None:
            set_threads(min(max(count, 1), _MOST))

        def get_version(self) -> str:
            return _core.VERSION

    threadpoolctl.register(Controller)


if find_spec("threadpoolctl"):
    _register_with_threadpoolctl()
