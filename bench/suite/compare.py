"""Checks and times pplc and its peers on the benchmark models. See docs/internals/benchmarks.md."""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import chart
import inputs
import synthetic
from checks import SOLVER_TOLERANCE, check_draws, check_points
from engines import (
    PEER_PYTHON,
    Engine,
    Failure,
    execute,
    install_peers,
    install_rivals,
    known_engines,
)
from protocol import AVX2_ENVIRONMENT, SUITE, is_held_to_avx2, write_json
from report import Report, Result, Row

# Every sampler converges on these, and in a short time.
SAMPLED = ["eight_schools", "wells", "irt_2pl", "gauss_mix", "hmm", "garch11", "gp", "negbin"]

Trial = Callable[[Engine], Result]


def drive(args: argparse.Namespace, engine: Engine, *words: object) -> str:
    command = ["taskset", "-c", args.cpu, *engine.command, *words, *engine.flags]
    return execute(command, args.timeout, engine.is_peer)


def gradient_trial(args: argparse.Namespace, model: str, data: Path, scratch: Path) -> Trial:
    source = inputs.reference_points if args.has_peers else inputs.plain_points
    is_solved = model in synthetic.SOLVED
    ask = inputs.solved_points if is_solved else source
    expected = ask(model, data, args.bin, args.timeout)["points"]
    tolerance = SOLVER_TOLERANCE if is_solved else None
    path, given = scratch / "points.json", ("unconstrained", "constrained")
    write_json(path, {"points": [{k: p[k] for k in given if k in p} for p in expected]})

    def trial(engine: Engine) -> Result:
        output = json.loads(drive(args, engine, "gradient", model, data, path, args.seconds))
        figures = check_points(engine.is_peer, output["points"], expected, tolerance)
        figures["compile_seconds"] = output["compile_seconds"]
        return Result(figures, 1e-9 * output["ns_per_gradient"])

    return trial


def sampling_trial(args: argparse.Namespace, model: str, data: Path, scratch: Path) -> Trial:
    expected, path = inputs.posterior(model, data, args.timeout), scratch / "draws.json"

    def trial(engine: Engine) -> Result:
        path.unlink(missing_ok=True)
        drive(args, engine, "sample", model, data, args.seed, path)
        summary = json.loads(execute([PEER_PYTHON, SUITE / "diagnostics.py", path], args.timeout))
        check_draws(summary, expected)
        kept = ("sampling_seconds", "gradients", "divergences", "min_ess", "max_rhat")
        figures = {key: float(summary[key]) for key in kept}
        figures["compile_seconds"] = summary["seconds"] - summary["sampling_seconds"]
        return Result(figures, figures["sampling_seconds"] / figures["min_ess"])

    return trial


def attempt(trial: Trial, engine: Engine) -> Result:
    try:
        result = trial(engine)
    except Failure as error:
        return Result(failure=str(error))
    except (ValueError, LookupError, TypeError, StopIteration, ZeroDivisionError) as error:
        return Result(failure=f"malformed output: {error!r}")
    return (
        result if 0 < (result.cost or 0) < math.inf else Result(failure="the time is not positive")
    )


def better(last: Result, new: Result) -> Result:
    """The best times of two rounds, unless one has failed."""
    if not (last.cost and new.cost):
        return new if new.failure else last
    best = last if last.cost < new.cost else new
    compiling = min(result.figures["compile_seconds"] for result in (last, new))
    return Result(best.figures | {"compile_seconds": compiling}, best.cost)


def measure(args: argparse.Namespace, engines: dict[str, Engine], model: str) -> Row:
    """Runs the engines in turn for several rounds."""
    data, is_given = inputs.data_file(model, args.data)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            trial = (sampling_trial if args.sample else gradient_trial)(
                args, model, data, Path(scratch)
            )
        except Failure as error:
            failed = Result(failure=f"no reference answer: {error}")
            return Row(model, is_given, dict.fromkeys(engines, failed))
        best = {name: attempt(trial, engine) for name, engine in engines.items()}
        for _ in range(1, args.rounds):
            for name, engine in engines.items():
                if not best[name].failure:
                    best[name] = better(best[name], attempt(trial, engine))
    return Row(model, is_given, best)


def make_parser() -> argparse.ArgumentParser:
    def names(text: str) -> list[str]:
        return text.split(",")

    parser = argparse.ArgumentParser(prog="bench/run.sh", description=__doc__)
    add = parser.add_argument
    groups = ", ".join(synthetic.NAMES)
    add("--models", type=names, metavar="A,B", help=f"models, or the groups {groups}")
    add(
        "--engines",
        type=names,
        metavar="A,B",
        default="pplc,unreduced,stan,numpyro",
        help="default: %(default)s; also captured, stanli and, with --sample, nutpie, low-rank "
        "and plain",
    )
    add("--data", type=Path, metavar="DIR", help="use DIR/MODEL.json where there is one")
    add("--avx2", action="store_true", help="hold every engine to AVX2, as if without AVX-512")
    add("--sample", action="store_true", help="compare runs of NUTS, not gradients")
    add("--seed", type=int, default=1, help="for --sample")
    add("--seconds", type=float, default=0.3, help="of timing for each engine, model and round")
    add("--rounds", type=int, help="default: 3, or 1 with --sample")
    add("--cpu", type=int, default=max(os.sched_getaffinity(0)), help="the core to run on")
    add("--timeout", type=float, default=900, help="seconds allowed to one run of a driver")
    add(
        "--bin",
        type=Path,
        metavar="DIR",
        default=SUITE.parents[1] / "build" / "bin",
        help="where ppl-bench and ppl-bench-points are, built already",
    )
    add("--markdown", type=Path, metavar="FILE", help="write the table here too")
    add("--svg", type=Path, metavar="FILE", help="write a chart of the ratios")
    add("--json", type=Path, metavar="FILE", help="write every figure")
    return parser


def parse_arguments() -> tuple[argparse.Namespace, dict[str, Engine]]:
    parser = make_parser()
    args = parser.parse_args()
    asked = args.models or (SAMPLED if args.sample else synthetic.GROUPS)
    args.models = [model for name in asked for model in synthetic.NAMES.get(name, [name])]
    args.bin, mode = args.bin.resolve(), "sample" if args.sample else "gradient"
    known = {name: e for name, e in known_engines(args.bin).items() if mode in e.modes}
    makers = list(synthetic.ALL_MAKERS) if args.sample else [*synthetic.MAKERS, *synthetic.SOLVED]
    for kind, names, allowed in (
        ("model", args.models, makers),
        ("engine", args.engines, known),
    ):
        if unknown := [name for name in names if name not in allowed]:
            parser.error(f"unknown {kind} {unknown[0]}; choose from {', '.join(allowed)}")
    engines = {name: engine for name, engine in known.items() if name in args.engines}

    if args.avx2 and "stanli" in engines:
        parser.error("--avx2 cannot hold stanli, which comes compiled")
    if args.avx2 and "numpyro" in engines and "XLA_FLAGS" in os.environ:
        parser.error("--avx2 sets NumPyro's flags, so XLA_FLAGS must be unset")
    if args.rounds is None:
        args.rounds = 1 if args.sample else 3
    if args.rounds < 1 or args.seconds <= 0:
        parser.error("--rounds and --seconds must be positive")
    if args.data and not any((args.data / f"{name}.json").exists() for name in makers):
        parser.error(f"{args.data} has no MODEL.json, such as wells.json")
    for program in ("ppl-bench", "ppl-bench-points"):
        if not os.access(args.bin / program, os.X_OK):
            parser.error(f"{args.bin} has no {program}; build that target")
    for output in (args.markdown, args.svg, args.json):
        if output and not output.parent.is_dir():
            parser.error(f"there is no folder for {output}")
    if args.svg and not Report(engines, args.sample).rated():
        parser.error("--svg charts ratios, so it needs pplc and a peer")
    # The peers' environment also has ArviZ, which scores every sampler's draws.
    args.has_peers = args.sample or any(engine.is_peer for engine in engines.values())
    return args, engines


def processor(cpu: int) -> str:
    """A core's name, and its widest vectors."""
    blocks = Path("/proc/cpuinfo").read_text().split("\n\n")
    cores = [dict(re.findall(r"(?m)^(.+?)\t*: (.*)$", block)) for block in blocks]
    core = next((core for core in cores if core.get("processor") == str(cpu)), {})
    flags = core.get("flags", "").split()
    vectors = "with AVX2" if "avx2" in flags else "with no AVX2"
    if "avx512dq" in flags:
        vectors = "with every engine held to AVX2" if is_held_to_avx2() else "with AVX-512"
    name = core.get("model name", "an unknown processor")
    # A virtual machine's name for it may give no generation.
    if "cpu family" in core:
        name += f" (family {core['cpu family']}, model {core.get('model')})"
    return f"{name}, {vectors}"


def markdown(report: Report, cpu: int) -> str:
    """A table for each group of models, or one for a selection from several."""
    parts = {name: report.only(models) for name, models in synthetic.NAMES.items()}
    parts = {name: part for name, part in parts.items() if part.rows}
    if len(parts) > 1 and all(len(p.rows) == len(synthetic.NAMES[n]) for n, p in parts.items()):
        tables = [f"Group `{name}`:\n\n{part.markdown()}" for name, part in parts.items()]
    else:
        tables = [report.markdown()]
    return "\n".join([*tables, f"On one core of {processor(cpu)}.\n"])


def main() -> int:
    args, engines = parse_arguments()
    if args.avx2:
        os.environ.update(AVX2_ENVIRONMENT)
    if args.has_peers:
        install_peers()
    if {"stanli", "nutpie", "low-rank"} & set(engines):
        install_rivals()

    report = Report(engines, args.sample)
    for position, model in enumerate(args.models, 1):
        print(f"[{position}/{len(args.models)}] {model}", file=sys.stderr)
        report.rows.append(measure(args, engines, model))

    text = markdown(report, args.cpu)
    print(text, *report.failures(), sep="\n")
    if args.markdown:
        args.markdown.write_text(text, encoding="utf-8")
    if args.svg:
        args.svg.write_text(chart.svg(report), encoding="utf-8")
    if args.json:
        write_json(args.json, [asdict(row) for row in report.rows])
    return 1 if report.failures() else 0


if __name__ == "__main__":
    sys.exit(main())
