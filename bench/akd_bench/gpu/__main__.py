"""The command line of gpu-check, and the order of its steps."""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from akd_bench import machine, native, report
from akd_bench.arguments import count, list_of
from akd_bench.gpu import extra_tests, host_scaling, self_tests, stream_tests, timings
from akd_bench.gpu.findings import Findings
from akd_bench.gpu.rivals import Device
from akd_bench.gpu.self_tests import Selection, Verdict
from akd_bench.gpu.timings import Timing
from akd_bench.race import Failure
from akd_bench.session import running_daemon

SELF_TEST_SHARE = 0.45
HOST_SHARE = 0.07
LATER_DEVICE_SECONDS = 20
COMMAND_SECONDS = 30
EMULATED_ELEMENTS = 2**16
LOG_CHARACTERS = 6000


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "gpu-check",
        description="Tests akd on each GPU, times it beside PyTorch and CUB, and writes a report.",
        epilog="Exit status: 0 passed, 1 failed or found no GPU, 2 wrong usage. A missed target for"
        " speed is reported, and does not fail the check.",
    )
    add = parser.add_argument
    names = tuple(
        dict.fromkeys([*native.operation_names(), *extra_tests.TESTS, *stream_tests.TESTS])
    )
    add("--report", type=Path, default="gpu-report.md", help="default: gpu-report.md")
    add("--seconds", type=count, default=270, help="the time allowed (default: 270)")
    add("--device", type=list_of(str), metavar="LIST", help="default: every real GPU")
    add("--emulated", action="store_true", help="takes emulated devices in place of real ones")
    add("--operation", type=list_of(names), default=names, metavar="LIST", help=", ".join(names))
    add("--only", metavar="TEXT", help="keeps the self-test's cases whose description holds this")
    add("--cases", type=count, default=1000, help="random cases in the self-test (default: 1000)")
    add("--max-size", type=count, metavar="N", help="cuts larger jobs down to so many elements")
    arguments = parser.parse_args()
    arguments.max_size = arguments.max_size or (
        EMULATED_ELEMENTS if arguments.emulated else sys.maxsize
    )
    try:
        arguments.report.open("a").close()
    except OSError as error:
        parser.error(f"cannot write {arguments.report}: {error.strerror}")
    return arguments


def output_of(*command: str) -> str:
    try:
        ended = subprocess.run(command, capture_output=True, timeout=COMMAND_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (ended.stdout or ended.stderr).decode(errors="replace")


def choose_devices(socket: str, arguments: argparse.Namespace, findings: Findings) -> list[Device]:
    listing = native.program("akctl"), "devices", "--socket", socket
    findings.listings["Devices"] = output_of(*listing)
    try:
        found = json.loads(output_of(*listing, "--json"))
    except ValueError:
        raise Failure(f"akctl could not list the devices: {findings.listings['Devices']}") from None
    devices = {
        one["id"]: Device(one["id"], one["name"], one["emulated"], one["memory_bytes"])
        for one in found
        if one["usable"] and ":" in one["id"] and one["emulated"] == arguments.emulated
    }
    kind = "emulated device" if arguments.emulated else "real GPU (--emulated takes a CPU for one)"
    if not devices:
        raise Failure(f"akd found no {kind}:\n{findings.listings['Devices']}")
    names = [name if ":" in name else f"{name}:0" for name in arguments.device or devices]
    if missing := [name for name in names if name not in devices]:
        raise Failure(f"{missing[0]} is no usable {kind}. These are: {', '.join(devices)}")
    return [devices[name] for name in names]


def run_self_tests(
    socket: str, devices: list[Device], arguments: argparse.Namespace, deadline: float
) -> Iterator[Verdict]:
    """Each operation apart, so that one's failure hides nothing of the others."""
    texts = [f"op={name} " for name in arguments.operation if name in native.operation_names()]
    selection = Selection(
        [arguments.only] if arguments.only else texts,
        [name for name in extra_tests.TESTS if name in arguments.operation],
        arguments.cases,
        arguments.max_size,
        deadline,
    )
    ids = [device.id for device in devices]
    first_cuda = [name for name in ids if name.startswith("cuda")][:1]
    with ThreadPoolExecutor(1) as thread:
        sanitized = thread.map(self_tests.run_sanitized_tests, [socket], first_cuda, [selection])
        yield from self_tests.run_tests(socket, ids, selection)
        for verdicts in sanitized:
            yield from verdicts
    # These come last and alone, since one takes timings. They share the timings' time.
    alone = replace(selection, deadline=time.monotonic() + arguments.seconds)
    for device in ids:
        for name in stream_tests.TESTS:
            if name in arguments.operation:
                yield self_tests.extra_test(socket, device, name, alone)


def run_timings(
    socket: str, devices: list[Device], arguments: argparse.Namespace, deadline: float
) -> Iterator[tuple[Device, Timing | str]]:
    """The first device is likeliest to have peers, so it may take most of the time."""
    for number, device in enumerate(devices):
        later, seconds_left = len(devices) - 1 - number, deadline - time.monotonic()
        own_deadline = deadline - min(later * LATER_DEVICE_SECONDS, seconds_left / 2)
        trials = timings.trials_for(device, arguments.operation, arguments.max_size)
        for result in timings.time_device(socket, device, trials, own_deadline):
            yield device, result


def check(arguments: argparse.Namespace, findings: Findings, save: Callable[[], object]) -> None:
    start = time.monotonic()
    try:
        findings.machine = machine.describe(None)
    except OSError as error:
        findings.listings["A peer cannot be loaded"] = str(error)
    if os.path.exists("/dev/nvidiactl"):
        findings.listings["nvidia-smi"] = output_of("nvidia-smi")
    with running_daemon() as daemon:
        try:
            devices = choose_devices(daemon.socket, arguments, findings)
            deadline = start + SELF_TEST_SHARE * arguments.seconds
            for verdict in run_self_tests(daemon.socket, devices, arguments, deadline):
                print(f"{verdict.device}, {verdict.test}: {verdict.outcome}", flush=True)
                findings.verdicts.append(verdict)
                save()
            deadline = start + (1 - HOST_SHARE) * arguments.seconds
            for device, result in run_timings(daemon.socket, devices, arguments, deadline):
                print(
                    result if isinstance(result, str) else report.row_line(result.row), flush=True
                )
                findings.timings.setdefault(f"{device.id}, {device.name}", []).append(result)
                save()
            deadline = time.monotonic() + HOST_SHARE * arguments.seconds
            for row in host_scaling.time_host(
                daemon.socket, arguments.operation, arguments.max_size, deadline
            ):
                print(report.row_line(row), flush=True)
                findings.host_rows.append(row)
                save()
        finally:
            findings.listings["akd's log"] = daemon.log.read_text(errors="replace")[
                -LOG_CHARACTERS:
            ]


def main() -> int:
    arguments = parse_arguments()
    findings = Findings(is_emulated=arguments.emulated)

    def save() -> None:
        arguments.report.write_text(findings.markdown(), "utf-8")

    save()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        check(arguments, findings, save)
        findings.is_finished = True
    except Failure as failure:
        findings.troubles.append(str(failure))
    except KeyboardInterrupt:
        pass
    except Exception:  # a GPU is scarce, so whatever was found must still reach the report
        findings.troubles.append(traceback.format_exc())
    save()
    print(*findings.failures, f"The check {findings.outcome}. See {arguments.report}", sep="\n")
    return 0 if findings.is_finished and not findings.failures else 1


if __name__ == "__main__":
    sys.exit(main())
