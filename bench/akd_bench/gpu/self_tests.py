"""Runs the tests of a device, and tells a wrong result from a slow or hung device."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from akd_bench import native
from akd_bench.gpu import extra_tests, stream_tests
from akd_bench.race import Failure
from akd_bench.session import running_daemon

HUNG_SECONDS = 60
"""No case takes this long, even if its kernels have to be compiled."""
SELF_TEST_ELEMENTS = 2**20
SANITIZED_ELEMENTS = 70_000
SANITIZED_CASES = 300
SANITIZER = "compute-sanitizer"
# The padding keeps an overrun from landing in the next allocation.
SANITIZER_OPTIONS = ("--target-processes", "all", "--report-api-errors", "no", "--padding", "4096")
MEMORY_ERROR = re.compile(
    r"^=+ (Invalid |Misaligned |Out-of-range |Hardware exception)", re.MULTILINE
)


@dataclass(frozen=True)
class Verdict:
    device: str
    test: str
    outcome: str
    failed: bool = False
    log: str = ""


@dataclass(frozen=True)
class Selection:
    """What to run on each device."""

    texts: Sequence[str]
    """One self-test for each, of the cases whose description holds it."""
    extras: Sequence[str]
    """Names in `extra_tests.TESTS`."""
    cases: int
    largest: int
    """Elements in an array."""
    deadline: float


def self_test(socket: str, device: str, only: str, selection: Selection) -> Verdict:
    name, length = only.strip(), min(selection.largest, SELF_TEST_ELEMENTS)
    options = f"--cases={selection.cases}", f"--max-length={length}"
    command = [native.program("akctl"), "selftest", "--socket", socket, "--device", device]
    with tempfile.NamedTemporaryFile() as progress:
        try:
            ended = subprocess.run(
                [*command, "--json", "--verbose", f"--only={only}", *options],
                stdout=subprocess.PIPE,
                stderr=progress,
                timeout=max(1, selection.deadline - time.monotonic()),
                check=False,
            )
        except subprocess.TimeoutExpired:
            ended = None
        lines = Path(progress.name).read_text(errors="replace").splitlines() or ["(no case began)"]
        quiet_seconds = time.time() - os.stat(progress.name).st_mtime
    if ended is None:
        passed = len(lines) - 1
        if passed == 0 or quiet_seconds > HUNG_SECONDS:
            return Verdict(device, name, f"stuck for {quiet_seconds:.0f} s at {lines[-1]}", True)
        return Verdict(device, name, f"{passed} cases passed, and then its time was up")
    if ended.returncode:
        return Verdict(device, name, f"status {ended.returncode}", True, "\n".join(lines[-4:]))
    result = json.loads(ended.stdout)
    refusals = "".join(f"; {count} refused: {why}" for why, count in result["refusals"].items())
    return Verdict(device, name, f"all {result['passed']} cases passed{refusals}")


def extra_test(socket: str, device: str, name: str, selection: Selection) -> Verdict:
    """One that has begun may pass the deadline, since it says nothing until it ends."""
    module: Any = stream_tests if name in stream_tests.TESTS else extra_tests
    title = module.TESTS[name].__name__.replace("_", " ")
    if (seconds := selection.deadline - time.monotonic()) < 0:
        return Verdict(device, title, "not run, since time was up")
    try:
        ended = subprocess.run(
            [sys.executable, "-m", module.__name__, name, device, str(selection.largest)],
            env={**os.environ, "AKD_SOCKET": socket},
            capture_output=True,
            errors="replace",
            timeout=seconds + HUNG_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        return Verdict(device, title, f"stuck for {error.timeout:.0f} s", True)
    if ended.returncode:
        return Verdict(device, title, f"status {ended.returncode}", True, ended.stderr[-2000:])
    return Verdict(device, title, ended.stdout.strip())


def run_tests(socket: str, devices: Sequence[str], selection: Selection) -> Iterator[Verdict]:
    """The self-tests run all at once. The extra tests take turns, since each may need gigabytes."""
    with (
        ThreadPoolExecutor(len(devices) * len(selection.texts) + 1) as at_once,
        ThreadPoolExecutor(1) as in_turn,
    ):
        kinds = (at_once, self_test, selection.texts), (in_turn, extra_test, selection.extras)
        tests = [
            threads.submit(test, socket, device, name, selection)
            for device in devices
            for threads, test, names in kinds
            for name in names
        ]
        try:
            yield from (test.result() for test in tests)
        finally:
            in_turn.shutdown(cancel_futures=True)


def _require_an_answer(socket: str, device: str) -> None:
    command = [native.program("akctl"), "reduce", "sum", "--socket", socket, "--device", device]
    ended = subprocess.run(
        command,
        input="0.5\n",
        capture_output=True,
        errors="replace",
        timeout=HUNG_SECONDS,
        check=False,
    )
    if ended.returncode:
        raise Failure(ended.stderr)


def run_sanitized_tests(usual_socket: str, device: str, selection: Selection) -> list[Verdict]:
    """The tool refuses some devices and sandboxes. Once it has run a job, every failure counts."""
    folders = os.environ.get("PATH", ""), os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin"
    tool = shutil.which(SANITIZER, path=os.pathsep.join(folders))
    if not tool:
        return [Verdict(device, SANITIZER, "not run, since it is not installed")]
    # A card in exclusive-process mode admits one daemon, which must be the usual one.
    with suppress(Failure, subprocess.TimeoutExpired):
        _require_an_answer(usual_socket, device)
    verdicts, refusal = [], None
    with tempfile.NamedTemporaryFile() as file:
        under = [
            "env",
            "AKD_GPU_EXACT_BUFFERS=1",
            tool,
            *SANITIZER_OPTIONS,
            "--log-file",
            file.name,
        ]
        try:
            with running_daemon(under=under) as daemon:
                _require_an_answer(daemon.socket, device)
                smaller = replace(
                    selection,
                    cases=min(selection.cases, SANITIZED_CASES),
                    largest=min(selection.largest, SANITIZED_ELEMENTS),
                    # The tool starts slowly, which must not pass for a test that is stuck.
                    deadline=max(selection.deadline, time.monotonic() + HUNG_SECONDS),
                )
                verdicts = list(run_tests(daemon.socket, [device], smaller))
        except (Failure, subprocess.TimeoutExpired) as error:
            refusal = str(error)
        log = Path(file.name).read_text(errors="replace")
    if found := MEMORY_ERROR.search(log):
        summary = Verdict(device, SANITIZER, "a memory error", True, log[found.start() :][:4000])
    elif refusal is not None:
        outcome = "does not work here, or a first job fails without it too"
        summary = Verdict(device, SANITIZER, outcome, log=f"{refusal}\n{log[-2000:]}")
    else:
        summary = Verdict(device, SANITIZER, "no memory error")
    return [summary, *(replace(one, test=f"{one.test}, sanitized") for one in verdicts)]
