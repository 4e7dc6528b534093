"""Times NumPyro's step of SVI with an AutoNormal guide, as ppl-bench-svi times ours.

The steps run inside one jitted loop, in doubles. Pin the process to one core with taskset.
"""

import argparse
import time
from pathlib import Path

import jax
import numpyro
from numpyro.infer import SVI, Trace_ELBO
from numpyro.infer.autoguide import AutoNormal

from numpyro_driver import load

BATCH = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", type=int, nargs="?", default=20000)
    arguments = parser.parse_args()

    model = load(arguments.model, arguments.data)
    adam = numpyro.optim.Adam(lambda step: 0.05 * 0.05 ** (step / arguments.steps), b2=0.99)
    svi = SVI(model, AutoNormal(model), adam, Trace_ELBO())
    run = jax.jit(lambda state: jax.lax.scan(lambda s, _: svi.update(s), state, length=BATCH))

    state = svi.init(jax.random.key(0))
    seconds = []
    for _ in range(max(2, arguments.steps // BATCH)):
        start = time.process_time()
        state, losses = jax.block_until_ready(run(state))
        seconds.append(time.process_time() - start)
    print(
        f"{arguments.model}: {1e6 * min(seconds[1:]) / BATCH:.2f} us a step, "
        f"{seconds[0] - seconds[-1]:.2f} s to compile, final loss {losses.mean():.1f}"
    )


if __name__ == "__main__":
    main()
