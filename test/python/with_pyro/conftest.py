import pyro
import pytest
import torch


@pytest.fixture(autouse=True)
def fresh_state():
    torch.set_default_dtype(torch.float64)
    pyro.clear_param_store()
    pyro.set_rng_seed(0)


@pytest.fixture
def float32():
    torch.set_default_dtype(torch.float32)
