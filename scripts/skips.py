"""Lists what the last run of CTest skipped, and why. In CI, fails on a skip that is not expected.

A skip is expected only if this machine is found to lack what the test needs, and that is something
which the scripts cannot install.
"""

import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

GIB = 1 << 30


def can_make_namespaces() -> bool:
    command = "unshare --mount --net --pid --fork mount -t tmpfs tmpfs /run"
    return subprocess.run(command.split(), capture_output=True, check=False).returncode == 0


def lacking() -> list[str]:
    """Patterns for the needs that this machine cannot meet."""
    flags = Path("/proc/cpuinfo").read_text().split()
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    has = {
        "avx2": "avx2" in flags,
        "avx512": "avx512bw" in flags,
        "two CPUs": len(os.sched_getaffinity(0)) >= 2,
        r"\d+ GiB": memory >= 12 * GIB,
        "root$": os.geteuid() == 0,
        "root, with namespaces": can_make_namespaces(),
        "a higher `ulimit -Hn`": resource.getrlimit(resource.RLIMIT_NOFILE)[1] >= 5000,
        "a nice level below 19": os.nice(0) < 19,
        "a machine with no system daemon": not Path("/run/akd/akd.sock").exists(),
        "conda-forge": shutil.which("micromamba") is not None,
        ".*from the CUDA toolkit": Path("/usr/local/cuda/include/cublas_api.h").exists(),
    }
    return [need for need, is_met in has.items() if not is_met]


def skips(log: str) -> Iterator[tuple[str, str]]:
    """Each skip's place and reason, from the lines that pytest and tests/skip.h print."""
    for test, output in re.findall(r"^\d+/\d+ Test: (\S+)$(.*?)^<end of", log, re.M | re.S):
        for place, reason in dict.fromkeys(re.findall(r"^SKIPPED (.*?): (.*)", output, re.M)):
            yield f"{test}, {place}", reason


def main(build: Path) -> int:
    log = (build / "Testing/Temporary/LastTest.log").read_text(errors="replace")
    patterns = lacking()
    unexpected = 0
    for place, reason in skips(log):
        is_expected = any(re.match(f"needs {need}", reason) for need in patterns)
        print(f"{'Skipped' if is_expected else 'UNEXPECTEDLY skipped'}: {place}: {reason}")
        unexpected += not is_expected
    return 1 if unexpected and os.environ.get("CI") else 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: skips.py BUILD")
    sys.exit(main(Path(sys.argv[1])))
