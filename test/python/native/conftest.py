import pytest

import pplc


@pytest.fixture(autouse=True)
def fresh_state():
    pplc.clear_param_store()
    pplc.set_rng_seed(0)
