"""Runs `akctl selftest` against a deadline, and tells a wrong result from a slow or hung device."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from akd_bench import native
from akd_bench.race import Failure
from akd_bench.session import running_daemon

HUNG_SECONDS = 60
"""No case takes this long, even if its kernels have to be compiled."""
SANITIZED_OPTIONS = ("--max-length=70000", "--cases=300")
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


def self_test(
    socket: str, device: str, only: str, options: Sequence[str], deadline: float
) -> Verdict:
    name = only.strip()
    command = [native.program("akctl"), "selftest", "--socket", socket, "--device", device]
    with tempfile.NamedTemporaryFile() as progress:
        try:
            ended = subprocess.run(
                [*command, "--json", "--verbose", f"--only={only}", *options],
                stdout=subprocess.PIPE,
                stderr=progress,
                timeout=max(1, deadline - time.monotonic()),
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


def sanitized_self_test(device: str, only: str, deadline: float) -> Verdict:
    """Only a memory error fails this, since the tool refuses some devices and sandboxes."""
    name = "compute-sanitizer"
    folders = os.environ.get("PATH", ""), os.environ.get("CUDA_HOME", "/usr/local/cuda") + "/bin"
    tool = shutil.which(name, path=os.pathsep.join(folders))
    if not tool:
        return Verdict(device, name, "not run, since it is not installed")
    with tempfile.NamedTemporaryFile() as file:
        under = [
            tool,
            "--target-processes",
            "all",
            "--report-api-errors",
            "no",
            "--log-file",
            file.name,
        ]
        try:
            with running_daemon(under=under) as daemon:
                verdict = self_test(daemon.socket, device, only, SANITIZED_OPTIONS, deadline)
        except (Failure, OSError) as error:
            verdict = Verdict(device, name, "akd did not start", True, str(error))
        log = Path(file.name).read_text(errors="replace")
    if found := MEMORY_ERROR.search(log):
        return Verdict(device, name, "a memory error", True, log[found.start() :][:4000])
    if verdict.failed:
        outcome = f"does not work here, or the job fails without it too: {verdict.outcome}"
        return Verdict(device, name, outcome, log=f"{verdict.log}\n{log[-2000:]}")
    return Verdict(device, name, f"no memory error; {verdict.outcome}")
