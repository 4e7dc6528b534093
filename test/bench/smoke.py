"""Tests the benchmark suite without its peers, and judges no time: smoke.py BIN"""

from __future__ import annotations

import copy
import importlib
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

BENCH = Path(__file__).resolve().parents[2] / "bench"
# For each model that Pyro lacks, NumPyro's log density and gradient at one point.
ANSWERS = Path(__file__).resolve().parent / "answers"
BIN = Path(sys.argv[1])
sys.path.insert(0, str(BENCH / "suite"))
chart, checks, engines, report, synthetic = map(
    importlib.import_module, ("chart", "checks", "engines", "report", "synthetic")
)


class Command(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def run_suite(self, *words: str) -> subprocess.CompletedProcess[str]:
        quick = ["--engines", "pplc,unreduced", "--rounds", "1", "--seconds", "0.001"]
        return subprocess.run(
            [BENCH / "run.sh", "--bin", BIN, *quick, *words],
            env=os.environ | {"PPLC_BENCH_CACHE": str(self.folder / "cache")},
            cwd=self.folder,
            capture_output=True,
            text=True,
        )

    def test_checks_and_times_synthetic_data(self) -> None:
        done = self.run_suite("--models", "radon,untuned,further", "--json", "out.json")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        rows = json.loads((self.folder / "out.json").read_text())
        self.assertEqual(len(rows), 1 + len(synthetic.UNTUNED + synthetic.FURTHER))
        for row in rows:
            self.assertIn(f"| `{row['model']}` |", done.stdout)
            self.assertEqual(list(row["results"]), ["pplc", "unreduced"])

    def test_untuned_models_give_the_answers_of_numpyro(self) -> None:
        groups = ("untuned", "fields", "everyday", "studies", "biology")
        for maker in (maker for group in groups for maker in synthetic.GROUPS[group]):
            name, data = maker.__name__, self.folder / "data.json"
            with self.subTest(name):
                data.write_text(json.dumps(maker()))
                answers = ANSWERS / f"{name}.json"
                command = [BIN / "ppl-bench", "gradient", name, data, answers, "0.001"]
                found = json.loads(subprocess.check_output(command))["points"]
                checks.check_points(False, found, json.loads(answers.read_text())["points"])

    def test_differential_equations_give_the_answers_of_scipy(self) -> None:
        done = self.run_suite("--models", "dynamics,kinetics", "--engines", "pplc")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("| `population_pk` |", done.stdout)

    def test_takes_given_data_and_reports_bad_data(self) -> None:
        (self.folder / "eight_schools.json").write_text('{"J": 2, "y": [1, 2], "sigma": [3, 4]}')
        (self.folder / "gp.json").write_text('{"N": 2}')
        done = self.run_suite("--models", "eight_schools,garch11,gp", "--data", ".")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stdout, r"`eight_schools` \| given \| \d")
        self.assertRegex(done.stdout, r"`garch11` \| synthetic \| \d")
        self.assertIn("FAILED gp, pplc:", done.stdout)

    def test_says_whether_it_held_the_engines_to_avx2(self) -> None:
        done = self.run_suite("--models", "eight_schools", "--avx2")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"On one core of .* AVX2\.")
        done = self.run_suite("--avx2", "--engines", "pplc,stanli")
        self.assertIn("cannot hold stanli", done.stderr)

    def test_refuses_an_unknown_model(self) -> None:
        done = self.run_suite("--models", "well")
        self.assertEqual(done.returncode, 2)
        self.assertIn("unknown model well", done.stderr)


class Parts(unittest.TestCase):
    def test_a_wrong_answer_fails(self) -> None:
        right = {"log_density": -10.0, "gradient": {"a": 1.0, "b": [2.0, 3.0]}}
        checks.check_points(False, [copy.deepcopy(right)], [right])
        for change in (
            {"log_density": -10.000001},
            {"log_density": float("nan")},
            {"gradient": {"a": 1.0, "b": [2.0, 3.000001]}},
            {"gradient": {"a": 1.0, "b": [2.0]}},
            {"gradient": {"a": 1.0}},
        ):
            with self.subTest(change), self.assertRaises(engines.Failure):
                checks.check_points(False, [right | change], [right])

    def test_ratios_are_to_the_best_right_peer(self) -> None:
        names = ("pplc", "unreduced", "stan", "numpyro")
        known = engines.known_engines(BIN)
        table = report.Report({name: known[name] for name in names}, is_sampling=False)
        for model, costs in (("won", (1, 2, 8, 16)), ("lost", (4, 4, None, 2))):
            results = {name: report.Result(cost=cost) for name, cost in zip(names, costs)}
            table.rows.append(report.Row(model, False, results))
        self.assertIn("mean 2, least 0.5 (`lost`). A peer wins on `lost`.", table.summary("pplc"))
        self.assertIn("geometric mean 1.41,", table.summary("unreduced"))
        dots = ElementTree.fromstring(chart.svg(table)).findall("{*}circle")
        won, won_unreduced, lost, _ = (float(dot.attrib["cx"]) for dot in dots[2:])
        self.assertAlmostEqual(won - lost, 4 * (won - won_unreduced), delta=0.5)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
