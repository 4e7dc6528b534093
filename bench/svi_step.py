#!/usr/bin/env python3
"""Times NumPyro's step of SVI with an AutoNormal guide, as ppl-bench-svi times ours.

The steps run inside one jitted loop, in doubles. Pin the process to one core with taskset.
"""

import argparse
import json
import os
import time
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import sample
from numpyro.infer import SVI, Trace_ELBO
from numpyro.infer.autoguide import AutoNormal

BATCH = 500
# Full-width vectors, and loops compiled whole.
XLA_FLAGS = (
    "--xla_cpu_prefer_vector_width=512 "
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=100000000"
)


def wells(data):
    alpha = sample("alpha", dist.Normal(0, 100))
    beta = sample("beta", dist.Normal(0, 100).expand([data["K"]]))
    columns = np.ascontiguousarray(data["X"].T)
    sample("y", dist.Bernoulli(logits=alpha + beta @ columns), obs=data["y"])


def radon(data):
    mu_a = sample("mu_a", dist.Normal(0, 10))
    mu_b = sample("mu_b", dist.Normal(0, 10))
    sigma_a = sample("sigma_a", dist.HalfNormal())
    sigma_b = sample("sigma_b", dist.HalfNormal())
    sigma_y = sample("sigma_y", dist.HalfNormal())
    a = mu_a + sigma_a * sample("z_a", dist.Normal().expand([data["J"]]))
    b = mu_b + sigma_b * sample("z_b", dist.Normal().expand([data["J"]]))
    rows = jnp.stack([a, b], 1).at[data["county"]]
    line = rows.get(mode="promise_in_bounds", wrap_negative_indices=False)
    sample("y", dist.Normal(line[:, 0] + line[:, 1] * data["x"], sigma_y), obs=data["y"])


def main():
    models = {"radon": radon, "wells": wells}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=models)
    parser.add_argument("data", type=Path)
    parser.add_argument("steps", type=int, nargs="?", default=20000)
    arguments = parser.parse_args()

    os.environ.setdefault("XLA_FLAGS", XLA_FLAGS)
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    numpyro.enable_x64()
    numpyro.enable_validation(False)
    data = {
        key: np.array(value) if isinstance(value, list) else value
        for key, value in json.loads(arguments.data.read_text()).items()
    }
    model = partial(models[arguments.model], data)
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
