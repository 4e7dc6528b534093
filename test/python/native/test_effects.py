import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pplc
from pplc import _core, constraints, distributions as dist, handlers


def normal(x, loc=0.0):
    return -0.5 * (x - loc) ** 2 - 0.5 * np.log(2 * np.pi)


def model():
    x = pplc.sample("x", dist.Normal(0, 1))
    return pplc.sample("y", dist.Normal(x, 1))


def test_a_handler_has_three_forms():
    values = {"x": 1.0, "y": 3.0}
    wrapped = handlers.scale(handlers.condition(model, values), scale=0.5)
    decorated = handlers.scale(scale=0.5)(handlers.condition(data=values)(model))
    with handlers.trace() as scoped, handlers.scale(scale=0.5), handlers.condition(data=values):
        model()
    for trace in (scoped.trace, *(handlers.trace(f).get_trace() for f in (wrapped, decorated))):
        assert_allclose(trace.log_prob_sum(), 0.5 * (normal(1) + normal(3, 1)))
    assert pplc.compile(handlers.condition(model, {"y": 3.0})).dimension == 1


def test_a_handler_decorates_a_method():
    class Fixed:
        @handlers.condition(data={"x": 2.0})
        def draw(self, shift):
            return pplc.sample("x", dist.Normal(0, 1)) + shift

    assert Fixed().draw(1).item() == 3


def test_the_handlers_act_as_pyros_do():
    first = handlers.trace(handlers.seed(model, 1)).get_trace()
    assert handlers.seed(model, 1)() == first["y"]["value"] == handlers.replay(model, first)()
    assert list(handlers.trace(handlers.block(model, hide=["x"])).get_trace().nodes) == ["y"]
    hidden = handlers.block(model, hide_fn=lambda site: site["name"] == "y")
    assert list(handlers.trace(hidden).get_trace().nodes) == ["x"]
    assert handlers.trace(handlers.mask(model, False)).get_trace().log_prob_sum() == 0
    assert handlers.do(model, {"x": 100.0})() > 90
    assert handlers.uncondition(handlers.condition(model, {"y": 100.0}))() < 10
    marked = handlers.infer_config(model, config_fn=lambda site: {"tag": site["name"]})
    assert handlers.trace(marked).get_trace()["y"]["infer"] == {"tag": "y"}

    def learned():
        return pplc.param("p", 2.0, constraints.positive)

    assert handlers.substitute(learned, {"p": 5.0})() == 5
    assert handlers.lift(learned, prior=dist.Normal(100, 1))() > 90
    coin = handlers.config_enumerate(lambda: pplc.sample("z", dist.Bernoulli(0.3)))
    assert handlers.enum(coin, -1)().shape == (2,)


def test_a_messenger_of_ones_own_works_eagerly_and_compiled():
    class Temper(pplc.Messenger):
        def __init__(self):
            self.seen = []

        def _pyro_sample(self, msg):
            if msg["is_observed"]:
                msg["scale"] = 0.5 * msg["scale"]

        def _pyro_post_sample(self, msg):
            self.seen.append(msg["name"])

    temper = Temper()
    compiled = pplc.compile(temper(handlers.condition(model, {"y": 3.0})))
    assert_allclose(compiled.log_density_and_gradient([1.0])[0], normal(1) + 0.5 * normal(3, 1))
    assert temper.seen[:2] == ["x", "y"]


def test_plates_vectorise_iterate_and_unwind():
    with handlers.trace() as run, pplc.plate("rows", 10, subsample_size=4) as rows:
        assert pplc.sample("x", dist.Normal(0, 1)).shape == rows.shape == (4,)
    assert run.trace["x"]["scale"] == 2.5
    with handlers.trace() as run:
        for i in pplc.plate("steps", 5):
            pplc.sample(f"x{i}", dist.Normal(0, 1))
            if i == 1:
                break
        with pytest.raises(ZeroDivisionError), pplc.plate("rows", 3):
            print(1 / 0)
        pplc.sample("after", dist.Normal(0, 1))
    assert run.trace["x1"]["cond_indep_stack"][0].counter == 2
    assert run.trace["after"]["cond_indep_stack"] == ()


def test_params_are_stored_and_saved(tmp_path):
    assert pplc.param("p", lambda: [1.0, 2.0], constraints.positive).shape == (2,)
    store = pplc.get_param_store()
    store.save(tmp_path / "params")
    store["p"] = [3.0, 4.0]
    store.load(tmp_path / "params")
    assert_allclose(pplc.param("p"), [1, 2])


def test_every_family_has_a_class():
    methods = {"Expanded", "Independent", "Masked", "WithSupport"}
    named = {"Folded", "Transformed"}
    lacking = {name for name in _core.distribution_names() if not hasattr(dist, name)}
    assert lacking == methods | named | {"Subsample", "Unit"}


SPECIAL = {
    "base": dist.Poisson(2.0), "condition": True, "if_true": dist.Normal(0, 1), "if_false": dist.Cauchy(0, 1),
    "dim": 2, "low": 0.0, "high": 3.0, "total_count": 3, "df": 4.0, "event_shape": (3,), "nodes": 2,
    "edges": ([0], [1]), "cutpoints": [0.0, 1.0], "duration": 3, "support": constraints.real_vector,
    "mixture_distribution": dist.Categorical([0.5, 0.5]), "component_distribution": dist.Normal([0, 1], 1),
    "initial_logits": [0.0, 0.0], "cov_diag": [1.0, 1.0],
}  # fmt: skip


@pytest.mark.parametrize("name", [n for n in _core.distribution_names() if hasattr(dist, n)])
def test_each_family_takes_the_librarys_arguments(name):
    family, given = getattr(dist, name), {}
    is_vector = any(word in name for word in ("Multi", "Categorical", "Dirichlet", "CAR"))
    for key, parameter in inspect.signature(family.__init__).parameters.items():
        is_choice = key in (
            "probs",
            "gate",
            "rate",
            "covariance_matrix",
            "low",
            "high",
            "event_shape",
        )
        if key == "self" or not (is_choice or parameter.default is parameter.empty):
            continue
        if key.endswith("_dist"):
            given[key] = dist.Normal([0, 1], 1).to_event(int(name == "GaussianHMM"))
        elif any(word in key for word in ("matrix", "tril", "factor", "transition")) or (
            name,
            key,
        ) == ("MatrixNormal", "loc"):
            given[key] = np.eye(2)
        else:
            is_listed = is_vector and key in ("probs", "loc", "concentration")
            given[key] = SPECIAL.get(key, [0.5, 0.5] if is_listed else 0.5)
    made = family(**given)
    value = np.zeros(3) if name == "ImproperUniform" else made.sample()
    assert made.name == name
    assert np.isfinite(made.log_prob(value).numpy()).all()


def test_errors_name_the_users_line():
    def branching():
        if pplc.sample("x", dist.Normal(0, 1)) > 0:
            pass

    def invalid(data):
        pplc.sample("x", dist.Normal(0, 1))
        pplc.sample("y", dist.Poisson(1.0), obs=data["y"])

    with pytest.raises(pplc.Error) as caught:
        pplc.compile(branching)
    assert caught.value.kind == pplc.ErrorKind.LATENT_BRANCH
    assert caught.value.line == (__file__, branching.__code__.co_firstlineno + 1)

    compiled = pplc.compile(invalid, {"y": [1, 2]})
    with pytest.raises(pplc.Error, match=r"element \[1\]") as caught:
        compiled.bind({"y": [1, -2]})
    assert (caught.value.site, caught.value.line) == (
        "y",
        (__file__, invalid.__code__.co_firstlineno + 2),
    )


def test_the_users_own_exception_passes_through():
    with pytest.raises(ZeroDivisionError):
        pplc.compile(lambda: pplc.scan(lambda carry, t: 1 / 0, None, 3))
    with pytest.raises(TypeError, match="one argument"):
        pplc.compile(lambda x, y: None)
