"""The log says when things happened, and why each daemon ended."""

import os
import re
import signal
import subprocess
from datetime import UTC, datetime

import pytest


def test_each_line_has_the_time_and_the_process(service):
    before = datetime.now(UTC).replace(microsecond=0)
    service.start()
    service.akctl("stop")
    started, stopped = (line.split(" ", 2) for line in service.log.read_text().splitlines())
    for when, who, _ in started, stopped:
        assert before <= datetime.fromisoformat(when) <= datetime.now(UTC)
        assert who == f"akd[{service.pid}]:"
    assert re.fullmatch(rf"stopping, as user {os.getuid()} asks from process \d+", stopped[2])


def test_the_journal_gets_no_times(service):
    with service.log.open("w") as journal:
        file = service.log.stat()
        service.environment["JOURNAL_STREAM"] = f"{file.st_dev}:{file.st_ino}"
        service.run(service.bin_dir / "akd", "--idle-exit", "0.001", stderr=journal)
    assert service.log.read_text().endswith("\nakd: stopping: no client is left\n")


@pytest.mark.parametrize(
    ("number", "cause", "is_clean"),
    [
        (signal.SIGTERM, "stopping: SIGTERM", True),
        (signal.SIGSEGV, f"ending: process {os.getpid()} sent SIGSEGV", False),
        (signal.SIGUSR1, f"ending: process {os.getpid()} sent SIGUSR1", False),
        (signal.SIGKILL, "is serving", False),
    ],
)
def test_the_cause_of_an_exit_outlives_the_restart(service, number, cause, is_clean):
    service.start()
    first = service.pid
    service.end(number)
    service.start()
    lines = service.log.read_text().splitlines()
    assert cause in [line for line in lines if f"akd[{first}]" in line][-1]
    assert ("the last akd here did not stop cleanly" in lines[-1]) != is_clean


def test_sighup_opens_the_log_again_and_loses_nothing(service):
    service.start()
    assert service.akctl("put x --if-absent", input="7\n") == "stored\n"
    service.log.rename(service.folder / "rotated")
    os.kill(service.pid, signal.SIGHUP)
    service.wait_until(lambda: service.log.exists() and "SIGHUP" in service.log.read_text())
    # It is read to its end, or this much would break the pipe, but it is not parsed.
    command = 'set -o pipefail; seq -fx%g 200000 | "$0" put x --if-absent'
    assert service.run("bash", "-c", command, service.bin_dir / "akctl") == "exists\n"
    assert service.akctl("get x") == "7\n"


def test_the_log_is_bounded_whoever_writes_to_it(service):
    service.start()
    with service.log.open("a") as log:
        log.write("what a kernel printed\n" * 100_000 + "last\n")
    older = service.log.with_suffix(".log.1")
    service.wait_until(lambda: older.exists() and service.log.stat().st_size < 2**19)
    service.akctl("stop")
    assert older.stat().st_size == 2**19
    assert "last\n" in older.read_text() + service.log.read_text()
    assert "stopping" in service.log.read_text()


def test_a_flood_of_failures_is_counted_whole_and_logged_in_part(service):
    service.start()
    service.python("""
import akd, time
for count in range(2001):
    try: akd.sum([2**62] * 3, device="cpu")
    except akd.Error: time.sleep(1.05 if count == 1999 else 0)
""")
    status, log = service.status(), service.log.read_text()
    skipped = sum(map(int, re.findall(r"after (\d+) that were not logged", log)))
    assert status["jobs_failed"] == 2001 == log.count("OVERFLOW") + skipped
    assert log.count("OVERFLOW") <= 21 + status["uptime_seconds"]


def test_a_start_that_fails_says_why_plainly(service):
    service.start()
    again = subprocess.run(
        [service.bin_dir / "akd", "--detach"], env=service.environment, capture_output=True
    )
    assert again.stderr.startswith(b"akd: another akd is serving")
