"""Prints the answers that the engines are held to, as JSON.

reference.py points MODEL DATA.json POINTS.json   Pyro's log density and gradient at each point,
                                                  or NumPyro's for a model that Pyro lacks
reference.py posterior MODEL DATA.json            the moments of a long run of NumPyro's NUTS
"""

from __future__ import annotations

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import pyro
import torch
from pyro.infer import TraceEnum_ELBO
from pyro.poutine.messenger import Messenger
from torch.distributions import biject_to

import pyro_models
from protocol import Json, read_json

torch.set_default_dtype(torch.float64)
torch.set_num_threads(1)
pyro.enable_validation(False)
warnings.filterwarnings("ignore", module="pyro")

MAX_PLATE_NESTING = 2
LONG_RUN_DRAWS = 2500


class Constrain(Messenger):  # type: ignore[misc]
    """Conditions each site on the image of its unconstrained value under biject_to(support)."""

    def __init__(self, unconstrained: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.unconstrained = unconstrained
        self.constrained: dict[str, torch.Tensor] = {}
        self.log_jacobian = torch.tensor(0.0)

    def _pyro_sample(self, site: dict[str, Any]) -> None:
        if (free := self.unconstrained.get(site["name"])) is not None:
            bijection = biject_to(site["fn"].support)
            site["value"] = self.constrained[site["name"]] = bijection(free)
            site["is_observed"] = True
            term = bijection.log_abs_det_jacobian(free, site["value"]).sum()
            self.log_jacobian = self.log_jacobian + term


def evaluate(model: str, data: dict[str, Any], unconstrained: Json) -> Json:
    free = {
        site: torch.tensor(value, dtype=torch.float64, requires_grad=True)
        for site, value in unconstrained.items()
    }
    constrain = Constrain(free)
    elbo = TraceEnum_ELBO(max_plate_nesting=MAX_PLATE_NESTING, strict_enumeration_warning=False)
    # With an empty guide the ELBO is the joint density with enumerated sites summed out.
    loss = elbo.differentiable_loss(
        constrain(getattr(pyro_models, model)), lambda **_: None, **data
    )
    log_density = constrain.log_jacobian - loss
    gradients = torch.autograd.grad(log_density, list(free.values()))
    return {
        "unconstrained": unconstrained,
        "constrained": {site: value.tolist() for site, value in constrain.constrained.items()},
        "log_density": log_density.item(),
        "log_jacobian": constrain.log_jacobian.item(),
        "gradient": {site: value.tolist() for site, value in zip(free, gradients)},
    }


def points(model: str, data: str, path: str) -> Json:
    if not hasattr(pyro_models, model):
        from numpyro_driver import answers

        return {"points": answers(model, Path(data), read_json(path)["points"])}
    fields = {
        name: torch.tensor(value) if isinstance(value, list) else value
        for name, value in read_json(data).items()
    }
    return {
        "points": [
            evaluate(model, fields, point["unconstrained"]) for point in read_json(path)["points"]
        ]
    }


def posterior(model: str, data: str) -> Json:
    from diagnostics import summarise
    from numpyro_driver import sample

    return summarise(sample(model, Path(data), seed=20, draws=LONG_RUN_DRAWS)["draws"])


if __name__ == "__main__":
    kind, *words = sys.argv[1:]
    print(json.dumps(points(*words) if kind == "points" else posterior(*words)))
