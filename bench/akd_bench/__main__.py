"""The command line of scripts/bench."""

import argparse
import json
import os
import sys
from dataclasses import fields, replace
from pathlib import Path

from akd_bench import cases, inputs, machine, native, page, peers, report, suites
from akd_bench.arguments import count, list_of, number
from akd_bench.cases import Choices
from akd_bench.figures import Row
from akd_bench.suites import SUITES, Pass

PAGE = Path(__file__).parents[2] / "docs/performance.md"
# A peer's idle threads would otherwise spin through akd's turn.
QUIET_PEERS = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}

EXAMPLES = """
examples:
  scripts/bench                        everything, in about a quarter of an hour
  scripts/bench headline --json
  scripts/bench sort --type f32 --input uniform,zipf --size 2^20,3e6
  scripts/bench rows --operation topk --length 64 --k 8 --isa avx2
  scripts/bench --markdown             everything, written into docs/performance.md

Each case goes to standard error as it ends, and the summary to standard output. The exit status is
1 if akd failed or gave a wrong answer. A missed target does not change it."""


def parse_arguments() -> argparse.Namespace:
    listing = "".join(f"  {name:<12}{suite.about}\n" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(
        "scripts/bench",
        description="Times akd and its peers in turn, and checks their answers.",
        epilog=f"suites:\n{listing}{EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all")
    filters = parser.add_argument_group("filters, each a list with commas")
    for flag, item, about in (
        ("operation", cases.OPERATIONS, "keeps these operations"),
        ("type", tuple(inputs.DTYPES), "keeps these element types"),
        ("layout", cases.LAYOUTS, "keeps these of: flat, rows, ragged, columns"),
        ("input", inputs.NAMES, f"in place of the suite's own; any of: {', '.join(inputs.NAMES)}"),
        ("size", count, "elements, in place of the suite's own"),
        ("length", count, "row lengths, in place of the suite's own"),
        ("k", number, "in place of the suite's own; below 1, a share of the row"),
    ):
        filters.add_argument(
            f"--{flag}", dest=f"{flag}s", type=list_of(item), default=(), metavar="LIST", help=about
        )
    add = parser.add_argument
    add("--isa", choices=("native", "avx2"), help="default: native; both in a full run")
    add("--effort", type=number, default=1, help="scales the number of cases drawn (default: 1)")
    add("--seed", type=count, default=1, help="gives fresh inputs, and draws other cases")
    add("--threads", type=count, help="the daemon's (default: all)")
    add("--json", action="store_true", help="prints every figure as JSON")
    add("--markdown", action="store_true", help="writes the tables and the chart into the page")
    add("--page", type=Path, default=PAGE, help="default: docs/performance.md")
    add("--no-build", action="store_true", help="installs and builds nothing first")
    add("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"{unknown[0]!r} is not a suite: name any of {', '.join(SUITES)}")
    if arguments.markdown and not arguments.page.is_file():
        parser.error(f"--markdown needs a page to fill in, and {arguments.page} is none")
    if arguments.isa == "avx2" and machine.native_isa() == "baseline":
        parser.error("this CPU has no AVX2")
    return arguments


def plan_passes(arguments: argparse.Namespace, choices: Choices) -> list[Pass]:
    names, isa = list(dict.fromkeys(arguments.suites or SUITES)), machine.native_isa()
    on_avx2 = Pass("avx2", names, choices, QUIET_PEERS | peers.all_on_avx2())
    if (arguments.isa or os.environ.get("AKD_ISA")) == "avx2":
        return [on_avx2]
    os.environ.pop("AKD_ISA", None)
    passes = [Pass(isa, names, choices, QUIET_PEERS | machine.numpy_at_its_best())]
    if isa == "avx512" and not arguments.suites and not arguments.isa:
        names = [name for name in names if SUITES[name].on_avx2_too]
        passes.append(replace(on_avx2, suites=names))
    return passes


def main() -> int:
    arguments = parse_arguments()
    os.environ[native.BUILD_VARIABLE] = str(arguments.build.resolve())
    os.environ.pop("AKD_DEVICE", None)
    choices = Choices(**{one.name: getattr(arguments, one.name) for one in fields(Choices)})
    facts = machine.describe(choices.threads)
    if options := [f"{n} {v}" for n, v in vars(choices).items() if v != getattr(Choices, n)]:
        facts["Options"] = "; ".join(options)
    print("; ".join(f"{name} {fact}" for name, fact in facts.items()), file=sys.stderr)
    rows: list[Row] = []
    passes = plan_passes(arguments, choices)
    # One process each: once PyTorch has set OpenMP's threads, NumPy's OpenBLAS can spin for ever.
    for chosen in [replace(one, suites=[name]) for one in passes for name in one.suites]:
        rows += suites.run(chosen)
        if arguments.markdown and chosen.isa == passes[0].isa:
            page.write(arguments.page, facts, rows)
    if not rows:
        print("scripts/bench: no case of those suites fits the filters", file=sys.stderr)
        return 2
    print(json.dumps(report.as_json(facts, rows)) if arguments.json else f"\n{report.text(rows)}")
    return int(any(row.error for row in rows))


if __name__ == "__main__":
    sys.exit(main())
