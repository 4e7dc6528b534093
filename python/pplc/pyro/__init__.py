"""Pyro's inference, compiled by pplc. Import from here in place of `pyro.infer`.

A model runs once under Pyro, while its operations are recorded. The record is compiled, and checked
against Pyro. Where that fails, a warning names the line, and Pyro itself computes the model.
"""

from typing import Any

try:
    import pyro.infer
except ModuleNotFoundError as error:
    raise ImportError("pplc.pyro needs torch and Pyro: pip install 'pplc[pyro]'") from error

from pplc.pyro._mcmc import MCMC, NUTS
from pplc.pyro._posterior import Posterior, compile
from pplc.pyro._predictive import Predictive
from pplc.pyro._svi import SVI

__all__ = ["MCMC", "NUTS", "SVI", "Posterior", "Predictive", "compile"]


def __getattr__(name: str) -> Any:
    """All other names, such as Trace_ELBO, are Pyro's own."""
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(pyro.infer, name)
