import pyro
import pyro.distributions as dist
import pytest
import torch
from oracle import assert_compiles, is_left_to_log_prob
from pyro.distributions import constraints, transforms

# Each is made from a positive scalar a and a positive vector v, and is latent if it can be.
NATIVE = """
Beta(a, v); BetaBinomial(a, v, 5); Cauchy(v, a); Chi2(a); Dirichlet(v); DirichletMultinomial(v, 4)
Exponential(v); Gamma(a, v); GammaPoisson(a, v); Gumbel(a, v); HalfCauchy(v); HalfNormal(a)
InverseGamma(a, v); LKJCholesky(3, a); Laplace(a, v); LogNormal(v, a); Logistic(v, a); Poisson(v)
Normal(v, a).to_event(1); Pareto(0.5, v); StudentT(a, v, a); Uniform(-1.0, 2.0); Weibull(a, v)
Bernoulli(v / (1 + v)); Bernoulli(logits=v); Binomial(4, a / (1 + a)); Binomial(4, logits=v)
Categorical(v); Categorical(logits=v); Geometric(logits=a); Multinomial(5, v); OneHotCategorical(v)
NegativeBinomial(a, logits=v); OrderedLogistic(a, v.cumsum(0)); ZeroInflatedPoisson(v, gate=a / (1 + a))
MultivariateNormal(v, a * torch.eye(3) + 0.2); MultivariateNormal(v, scale_tril=v.diag())
MultivariateStudentT(a, v, v.diag()); LowRankMultivariateNormal(v, v[:, None], a + v)
FoldedDistribution(dist.StudentT(3.0, v, a)); Normal(v, a).mask(torch.tensor([True, False, True])).to_event(1)
MixtureSameFamily(dist.Categorical(v), dist.Normal(v, a)); ZeroInflatedNegativeBinomial(a, logits=v, gate_logits=a)
TransformedDistribution(dist.Normal(v, a), [transforms.AffineTransform(a, 2.0), transforms.ExpTransform()])
"""
OTHER = """
Kumaraswamy(a, v); SoftLaplace(v, a); AsymmetricLaplace(v, a, a); FisherSnedecor(2 + a, 2 + v)
LogisticNormal(v, a); SkewLogistic(v, a, a); RelaxedBernoulli(a, logits=v)
MultivariateNormal(v, precision_matrix=a * torch.eye(3) + 0.2).mask(True); MaskedMixture(v > 0, dist.Normal(a, 1), dist.Cauchy(v, 1))
DiscreteHMM(v, v.diag(), dist.Normal(v, a), duration=4)
"""


def each(text):
    return [case.strip() for case in text.replace("\n", ";").split(";") if case.strip()]


def model_of(cases):
    """Several families share a model, to save the time of compiling."""

    def make(case, a, v):
        return eval(f"dist.{case}", globals(), {"a": a, "v": v, "transforms": transforms})

    observed = [make(case, torch.tensor(1.0), torch.ones(3)).sample() for case in cases]

    def model():
        a = pyro.sample("a", dist.LogNormal(0.0, 1.0))
        v = pyro.sample("v", dist.LogNormal(torch.zeros(3), 1.0).to_event(1))
        for case, value in zip(cases, observed, strict=True):
            fn = make(case, a, v).to_event()
            pyro.sample(f"{case} observed", fn, obs=value)
            if not fn.support.is_discrete and "HMM" not in case and "Mixture" not in case:
                pyro.sample(case, fn)

    return model


@pytest.mark.parametrize("first", range(4))
def test_pyros_families_become_the_librarys(first):
    assert not is_left_to_log_prob(assert_compiles(model_of(each(NATIVE)[first::4])))


def test_other_families_are_left_to_their_log_prob():
    assert is_left_to_log_prob(assert_compiles(model_of(each(OTHER)), tolerance=1e-7))


class Triangular(dist.TorchDistribution):
    arg_constraints = {}
    support = constraints.unit_interval

    def __init__(self, tilt):
        self.tilt = tilt
        super().__init__(tilt.shape)

    def log_prob(self, value):
        return torch.log1p(self.tilt * (2 * value - 1))


class Die(dist.TorchDistribution):
    arg_constraints = {}
    has_enumerate_support = True
    support = constraints.integer_interval(1, 6)

    def __init__(self, bias):
        self.bias = bias
        super().__init__(bias.shape)

    def sample(self, sample_shape=()):
        return torch.ones(self.shape(sample_shape))

    def enumerate_support(self, expand=True):
        faces = torch.arange(1.0, 7).reshape(-1, *[1] * len(self.batch_shape))
        return faces.expand(-1, *self.batch_shape) if expand else faces

    def log_prob(self, value):
        return self.bias * value - torch.logsumexp(self.bias[..., None] * torch.arange(1.0, 7), -1)


class Shifted(dist.Normal):
    def log_prob(self, value):
        return super().log_prob(value - 1)


def test_families_of_the_users_own():
    def model(y):
        tilt = pyro.sample("tilt", dist.Uniform(-1.0, 1.0))
        with pyro.plate("rows", 3):
            share = pyro.sample("share", Triangular(tilt))
            face = pyro.sample("face", Die(tilt.expand(3)))
            pyro.sample("y", Shifted((share * face), 1.0), obs=y)

    assert_compiles(model, torch.tensor([1.0, 2.5, 4.0]))


def test_a_narrower_support_keeps_the_family():
    class Increasing(dist.Independent):
        support = constraints.ordered_vector

    def model():
        pyro.sample("cuts", Increasing(dist.Normal(torch.zeros(3), 1.0), 1))
        pyro.sample("flat", dist.ImproperUniform(constraints.positive, (), ()))
        pyro.sample("soft", dist.ImproperUniform(constraints.softplus_positive, (), ()))

    assert "ordered" in assert_compiles(model).density.to_mlir()
