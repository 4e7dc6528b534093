"""Runs ppl-run-mpi as a user does, and holds it to ppl-run. Usage: test_tool.py MPIEXEC BIN"""

import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

MPIEXEC, BIN = sys.argv.pop(1), Path(sys.argv.pop(1))
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
HEADER = "clinic,age,visits,note\n"
SHORT = ["--chains", "2", "--warmup", "150", "--draws", "150"]


def make_rows():
    """Later rows have other clinics, and some notes hold what looks like the end of a row."""
    generator = random.Random(1)
    notes = ["", '5" nail', '"two\nlines, and a comma"']
    return [
        f"c{row // 25 + row % 3},{generator.gauss(0, 1):.3f},{generator.randrange(6)},"
        f"{notes[row % 3]}\n"
        for row in range(200)
    ]


class ToolTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.here = Path(folder.name)
        self.model = [EXAMPLES / "visits.mlir", "--observe", "visits"]
        self.rows = make_rows()
        self.write("all.csv", self.rows)
        self.write("part-0.csv", self.rows[:70])
        self.write("part-1.csv", self.rows[70:])

    def write(self, name, rows):
        (self.here / name).write_text(HEADER + "".join(rows))

    def command(self, ranks, action, data, *flags):
        """With no ranks, it is that of ppl-run."""
        tool = [MPIEXEC, "-n", str(ranks), BIN / "ppl-run-mpi"] if ranks else [BIN / "ppl-run"]
        shard = ["--shard", "rows"] if ranks else []
        return [*tool, action, *self.model, *shard, "--data", data, *flags]

    def attempt(self, *arguments):
        return subprocess.run(
            self.command(*arguments), cwd=self.here, capture_output=True, text=True, timeout=120
        )

    def run_tool(self, *arguments):
        result = self.attempt(*arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def assert_fails(self, message, *arguments, status=1):
        result = self.attempt(*arguments)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stderr.count("error:"), 1, result.stderr)

    def draws(self, folder, pattern="chain-*.csv"):
        """The rows of each chain's file, its header included."""
        return [
            [line for line in path.read_text().splitlines() if not line.startswith("#")]
            for path in sorted((self.here / folder).glob(pattern))
        ]

    def test_every_way_to_share_rows_gives_the_density(self):
        point = {"centre": 0.3, "spread": 0.7, "slope": -0.2, "level": [0.1 * i for i in range(10)]}
        (self.here / "point.json").write_text(json.dumps(point))
        body = "".join(row + "\n" * (i % 50 == 7) for i, row in enumerate(self.rows))
        (self.here / "saved.csv").write_text(f"Visits in May\n\n{HEADER}{body}", newline="\r\n")
        for rank, rows in enumerate([[], self.rows[:1], [], self.rows[1:]]):
            self.write(f"few-{rank}.csv", rows)
        (self.here / "few-2.csv").write_text("")
        cells = [row.split(",") for row in self.rows]
        columns = {
            "clinic": [int(cell[0][1:]) for cell in cells],
            "age": [float(cell[1]) for cell in cells],
            "visits": [int(cell[2]) for cell in cells],
            "clinic_count": 10,
        }
        (self.here / "all.json").write_text(json.dumps(columns))

        def density(ranks, data):
            found = json.loads(self.run_tool(ranks, "density", data, "--at", "point.json"))
            return [found["log_density"], found["gradient"]["slope"], *found["gradient"]["level"]]

        wanted = density(0, "all.csv")
        ways = [(2, "part-{rank}.csv"), (3, "saved.csv"), (4, "few-{rank}.csv"), (3, "all.json")]
        for way in ways:
            for found, value in zip(density(*way), wanted, strict=True):
                self.assertAlmostEqual(found, value, delta=1e-12 * abs(wanted[0]), msg=way)

    def test_a_fit_serves_other_ranks_and_one_process(self):
        summary = self.run_tool(2, "sample", "part-{rank}.csv", *SHORT, "--output", "fit")
        self.assertEqual(summary.count("level[c9]"), 1)
        alone = self.run_tool(0, "loo", "all.csv", "--from", "fit")
        self.assertEqual(self.run_tool(3, "loo", "all.csv", "--from", "fit"), alone)
        self.write("other.csv", self.rows[1:] + self.rows[:1])
        self.assert_fails("these observations differ", 2, "loo", "other.csv", "--from", "fit")

        (self.here / "new.csv").write_text("clinic,age\nc1,0.5\nfar,1\nc2,0\n")
        self.run_tool(2, "predict", "new.csv", "--from", "fit", "--output", "whole")
        self.run_tool(2, "predict", "new.csv", "--from", "fit", "--output", "own-{rank}")
        counts = [self.draws(name)[0][0].count("visits.") for name in ("whole", "own-0", "own-1")]
        self.assertEqual(counts, [3, 2, 1])

    def test_approximations_carry_what_predictions_need(self):
        for action in ("variational", "pathfinder"):
            self.run_tool(2, action, "all.csv", "--output", action, "--init", "0.5")
            shown = self.run_tool(0, "predict", "part-1.csv", "--from", action, "--site", "visits")
            self.assertIn("visits[", shown)

    def test_the_mode_is_that_of_one_process(self):
        self.model = [EXAMPLES / "mixture.mlir"]
        (self.here / "y.csv").write_text("y\n-2\n-1.5\n-1\n3\n4\n")
        modes = [
            json.loads(self.run_tool(ranks, "optimize", "y.csv", "--output", f"mode-{ranks}"))
            for ranks in (0, 2)
        ]
        self.assertAlmostEqual(modes[1]["log_density"], modes[0]["log_density"], places=8)
        self.assertIn("z[4]", self.run_tool(0, "predict", "y.csv", "--from", "mode-2"))

    def test_groups_give_the_draws_of_one_group(self):
        self.run_tool(1, "sample", "all.csv", *SHORT, "--output", "one")
        groups = ["--groups", "2", "--row-threads", "2"]
        self.run_tool(2, "sample", "all.csv", *SHORT, *groups, "--output", "two")
        self.assertEqual(self.draws("two"), self.draws("one"))
        tiny = ["--chains", "2", "--warmup", "0", "--draws", "4", "--max-depth", "3"]
        self.run_tool(2, "sample", "part-{rank}.csv", *tiny, "--output", "pair")
        self.run_tool(4, "sample", "part-{rank}.csv", *tiny, "--groups", "2", "--output", "pairs")
        self.assertEqual(self.draws("pairs"), self.draws("pair"))
        self.assert_fails("3 ranks cannot form 2 groups", 3, "sample", "all.csv", "--groups", "2")

    def test_a_bad_row_names_its_file_and_row(self):
        rows = self.rows[:150] + ["c1,0.5,-3,\n"] + self.rows[150:]
        self.write("part-1.csv", rows[70:])
        self.write("all.csv", ["\n", *rows])
        message = "rank 1 (part-1.csv), whose position 80 is row 82 of the file"
        self.assert_fails(message, 2, "sample", "part-{rank}.csv")
        self.assert_fails("(all.csv), whose position 16 is row 153 of", 3, "sample", "all.csv")
        self.write("all.csv", self.rows[:150] + ["c1,old,3,\n"] + self.rows[150:])
        self.assert_fails("all.csv: row 152, column 'age'", 2, "sample", "all.csv")

    def test_a_missing_shard_is_named(self):
        self.assert_fails("cannot read 'part-2.csv'", 3, "sample", "part-{rank}.csv")
        (self.here / "part-1.csv").write_text("clinic,visits\nc1,2\n")
        self.assert_fails("no key 'age'", 2, "sample", "part-{rank}.csv")
        self.assert_fails("expected a whole number", 2, "sample", "all.csv", "--groups=x", status=2)

    def test_a_shard_that_no_rank_would_read_is_refused(self):
        self.assert_fails("part-1.csv", 1, "sample", "part-{rank}.csv")

    def ranks_of(self, job):
        """The processes that a job of ours has started, by their ranks."""
        parents = {}
        for stat in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
        found, family = {}, [job.pid]
        for process in family:
            family += [child for child, parent in parents.items() if parent == process]
            for setting in Path(f"/proc/{process}/environ").read_bytes().split(b"\0"):
                if setting.startswith((b"PMI_RANK=", b"PMIX_RANK=")):
                    found[int(setting.partition(b"=")[2])] = process
        return found

    def check_end_and_resume(self, end):
        flags = ["--chains", "1", "--warmup", "100"]
        arguments = (2, "sample", "part-{rank}.csv")
        job = subprocess.Popen(
            self.command(*arguments, *flags, "--draws", "100000000", "--stream", "--output", "fit"),
            cwd=self.here,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(job.wait)
        self.addCleanup(job.terminate)
        while job.poll() is None and sum(map(len, self.draws("fit"))) < 200:
            time.sleep(0.01)
        end(self.ranks_of(job))
        self.assertNotEqual(job.wait(timeout=60), 0)

        before = self.draws("fit", "chain-1.csv*")[0][:-1]
        count = ["--draws", str(len(before) + 100)]
        self.run_tool(*arguments, "--resume", "fit", *count)
        self.run_tool(*arguments, *flags, *count, "--output", "unbroken")
        self.assertEqual(self.draws("fit")[0][: len(before)], before)
        self.assertEqual(self.draws("fit"), self.draws("unbroken"))

    def test_a_killed_rank_ends_a_job_that_then_resumes(self):
        self.check_end_and_resume(lambda ranks: os.kill(ranks[1], signal.SIGKILL))

    def test_a_signal_to_all_ranks_stops_the_run(self):
        self.check_end_and_resume(
            lambda ranks: [os.kill(p, signal.SIGTERM) for p in ranks.values()]
        )


if __name__ == "__main__":
    unittest.main()
