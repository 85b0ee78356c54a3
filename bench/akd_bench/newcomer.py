"""One new process's first calls of a job, as a script: LIBRARY JOB FILE. It prints JSON."""

import importlib
import json
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

CALLS = 3
K = 100


def _numpy_top(x: Any) -> Any:
    best = np.argpartition(x, -K)[-K:]
    return np.sort(x[best])[::-1]


def _jobs(library: Any) -> dict[str, Callable[[Any], Any]]:
    top = _numpy_top if library is np else lambda x: library.topk(x, K)[0]
    return {"sort": library.sort, "argsort": library.argsort, "top-100": top, "sum": library.sum}


def _status_bytes(name: str) -> int:
    return int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024


def is_answer(job: str, x: Any, result: Any) -> bool:
    if job == "sum":
        return bool(abs(result - x.sum(dtype="f8")) <= 1e-5 * np.abs(x).sum(dtype="f8"))
    if job == "argsort":
        return bool(np.array_equal(x[result], np.sort(x)))
    return bool(np.array_equal(result, _jobs(np)[job](x)))


def main(library: str, job: str, file: str) -> None:
    function = _jobs(importlib.import_module(library))[job]
    before = _status_bytes("VmRSS")
    x = np.load(file).ravel()
    seconds, result, used = [], None, time.process_time()
    for _ in range(CALLS):
        del result
        start = time.perf_counter()
        result = function(x)
        seconds.append(time.perf_counter() - start)
    cores = (time.process_time() - used) / sum(seconds)
    peak = (_status_bytes("VmHWM") - before) / x.nbytes
    right = library == "numpy" or is_answer(job, x, result)
    print(json.dumps({"seconds": seconds, "cores": cores, "peak": peak, "right": right}))


if __name__ == "__main__":
    main(*sys.argv[1:])
