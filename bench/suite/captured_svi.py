"""Times a step of SVI on a hierarchical regression, in Pyro and in pplc.pyro by turns."""

from __future__ import annotations

import argparse
import statistics
import time

import pyro
import pyro.distributions as dist
import torch
from pyro.infer.autoguide import AutoNormal

import pplc.pyro

GROUPS = 85


def model(group: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> None:
    centre = pyro.sample("centre", dist.Normal(torch.zeros(2), 5.0).to_event(1))
    spread = pyro.sample("spread", dist.HalfNormal(torch.ones(2)).to_event(1))
    noise = pyro.sample("noise", dist.HalfNormal(1.0))
    with pyro.plate("groups", GROUPS):
        level = pyro.sample("level", dist.Normal(centre[0], spread[0]))
        slope = pyro.sample("slope", dist.Normal(centre[1], spread[1]))
    with pyro.plate("rows", len(y)):
        pyro.sample("y", dist.Normal(level[group] + slope[group] * x, noise), obs=y)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=1000)
    rows = parser.parse_args().rows
    torch.set_num_threads(1)
    pyro.set_rng_seed(0)
    group, x = torch.randint(GROUPS, (rows,)), torch.randn(rows)
    y = torch.randn(GROUPS)[group] + 0.5 * x + torch.randn(rows)

    guide, adam = AutoNormal(model), pyro.optim.Adam({"lr": 0.01})
    kinds = ((pyro.infer.SVI, 20), (pplc.pyro.SVI, 2000))
    runs = [(kind(model, guide, adam, pyro.infer.Trace_ELBO()), steps) for kind, steps in kinds]
    times: list[list[float]] = [[], []]
    for _ in range(9):
        for (svi, steps), seconds in zip(runs, times):
            start = time.perf_counter()
            for _ in range(steps):
                svi.step(group, x, y)
            seconds.append((time.perf_counter() - start) / steps)
    pyros, ours = map(statistics.median, times)
    print(f"Pyro {1e6 * pyros:.0f} us, pplc {1e6 * ours:.1f} us, ratio {pyros / ours:.0f}")


if __name__ == "__main__":
    main()
