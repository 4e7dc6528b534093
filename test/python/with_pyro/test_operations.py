"""Each rule against torch, in value and gradient. The graph is replayed eagerly."""

import pytest
import torch

from pplc import _core
from pplc.pyro import _aten
from pplc.pyro._capture.escapes import Escapes
from pplc.pyro._capture.graph import Node, plan_replay
from pplc.pyro._capture.program import Entries, replay
from pplc.pyro._capture.recorder import Recorder

# x is a latent of shape [3, 4] from 0.1 to 0.9, s is x - 0.5, and m a positive definite matrix.
UNARY = """
    abs acos asin asinh atan atanh ceil cos cosh erf erfc erfinv exp exp2 expm1 floor log1p neg
    reciprocal relu round sgn sigmoid sign sin sinh square tan tanh trunc nan_to_num
"""
POSITIVE = "digamma lgamma log log10 log2 logit rsqrt sqrt"
BINARY = "add sub rsub mul div pow atan2 hypot maximum minimum logaddexp xlogy remainder fmod igamma igammac"
CASES = [
    *(f"torch.{name}(s)" for name in UNARY.split()),
    *(f"torch.{name}(x)" for name in POSITIVE.split()),
    *(f"torch.{name}(x.detach() + 0.3, x[0])" for name in BINARY.split()),
    *(
        f"F.{name}(3 * s)"
        for name in [
            "elu",
            "selu",
            "gelu",
            "hardtanh",
            "leaky_relu",
            "logsigmoid",
            "silu",
            "softplus",
        ]
    ),
    *(f"x * (x {sign} 0.5)" for sign in ["<", "<=", ">", ">=", "==", "!="]),
    *(f"x * ((x > 0.3) {sign} ~(x > 0.6))" for sign in "&|^"),
    *(f"x * torch.logical_{name}(x > 0.3, s > 0)" for name in ("and", "or", "xor")),
    *(
        f"x.{name}({dim})"
        for name in ["sum", "mean", "prod", "var", "std", "norm"]
        for dim in ("", "dim=0", "dim=-1, keepdim=True")
    ),
    *(
        f"x.{name}(1)"
        for name in [
            "amax",
            "amin",
            "logsumexp",
            "cumsum",
            "cumprod",
            "logcumsumexp",
            "softmax",
            "log_softmax",
            "nansum",
        ]
    ),
    *(f"x[0, 0].{name}(-1)" for name in ["sum", "cumsum", "softmax", "logsumexp", "squeeze"]),
    *"""
x + 2 ** x + x ** 3 + s ** 2 + x ** 0.5 + x ** -1 + s ** 3 + (1 - x) + x.detach() // 0.3
torch.acosh(1 + x) + torch.polygamma(1, x) + torch.mvlgamma(x + 2, 3) + torch.logit(x, 0.3)
torch.add(x, s, alpha=2) + torch.addcmul(x, s, x, value=2) + torch.addcdiv(x, s, x) + x.lerp(s, x)
s.clamp(min=0) + s.clamp(-0.1, 0.2) + s.clamp_max(0.1) + s.clamp_min(0.1) + s.clamp(max=x[0] - 0.4)
torch.special.log_ndtr(s) + torch.special.ndtr(s) + torch.special.ndtri(x) + torch.special.xlog1py(s, x)
F.gelu(s, approximate="tanh") + F.softplus(s, 2.0, 0.3) + F.layer_norm(x, [4], x[0], s[1])
F.binary_cross_entropy_with_logits(s, x, reduction="none") + F.mse_loss(x, s * s)
torch.where(s > 0, x, -x) + x.masked_fill(s > 0, 2.0) + x * torch.isinf(x) + x * torch.isnan(x)
x * (10 * x).long() + x * (10 * s).div(2, rounding_mode="trunc") + (5 * x).long().div(2, rounding_mode="floor")
x * (s > 0).any(0) + x * (s > -0.3).all() + x * torch.logical_not(s > 0)
x.max() + x.min() + x.max(0).values + x.min(1, True)[0] + torch.max(x, 2 * s)
x[0][x.argmax(1)] + x.flatten()[x.argmin()] + x[0][x.max(1)[1]]
x.sort(1)[0] + x.sort(0, descending=True)[0] + x.topk(1).values
x.norm(1) + x.norm(3, dim=0) + x.norm(float("inf")) + x.var(unbiased=False) + torch.cdist(x, x).sum()
x.T @ x + (x @ x[0]).sum() + x[0] @ x[1] + F.linear(x.T, x.T, s[0]) + torch.outer(x[0], s[1])
torch.einsum("ij,kj,k->ik", x, s, x[:, 0]) + torch.baddbmm(m[None], m[None], m[None], alpha=2, beta=3)
torch.linalg.cholesky(m) + torch.linalg.cholesky(m, upper=True) + m.inverse() + torch.matrix_exp(m)
torch.linalg.solve(m, x) + torch.linalg.solve(m, x[:, 0])[:, None] + torch.linalg.solve(m, x.T, left=False).T
torch.linalg.solve_triangular(m, x, upper=False) + torch.linalg.solve_triangular(m, x, upper=True, unitriangular=True)
torch.linalg.solve_triangular(m, x.T, upper=False, left=False)
torch.cholesky_solve(x, torch.linalg.cholesky(m))[:, :3] + torch.cholesky_inverse(torch.linalg.cholesky(m))
x * s[:, :3].slogdet()[0] * (-s[:, :3]).slogdet()[1]
m.slogdet()[1] + m.logdet() + m.trace() + torch.linalg.eigvalsh(m) + m.tril(-1) + m.triu(1)
x.diagonal(1) + x.diagonal(-1).sum() + x.diag().sum() + x[0].diag().sum(0)[:3]
torch.diag_embed(x, 1).sum(0) + torch.diag_embed(x, -1, 0, 2).sum(1)
x.view(2, 6).t().reshape(4, 3).permute(-1, 0).flip(0, 1).roll(1, 1).roll(2)
x[None, :, None].expand(2, -1, 5, -1).squeeze().transpose(0, 2) * x[1:, ::2][:9, -9:].sum()
torch.cat([x, torch.tensor([]), s], 1).repeat(2, 1, 2) * torch.stack(x.unbind(1), -1).sum()
x.split(3, 1)[1] * x.split([1, 3], 1)[1] * x.chunk(2)[1].sum()
F.pad(x, (1, 2, -1, 1), value=3.0) * x.unfold(1, 2, 1).sum() * x.as_strided((2, 2), (1, 2), 1).prod()
x[[0, -1], [1, 2]] * x[:, [3, -4]] * x[torch.tensor(1), 2]
x[torch.tensor([True, False, True])].sum() * x[data > 0.5] * x.masked_select(data > 0.5)
x[data.argsort()[0] % 3] * x.take(torch.tensor([1, 11, 3, 0])) * F.embedding(torch.tensor([2]), x)
x.gather(1, torch.tensor([[0, 0], [3, 1]])) * x.index_select(1, torch.tensor([2, 2]))[:2]
x.index_add(0, torch.tensor([0, 0]), s[:2]) + x.index_copy(1, torch.tensor([2]), s[:, :1]) + x.index_fill(0, torch.tensor([1]), 2.0)
x.scatter(1, torch.tensor([[0, 2]]), s[:1, :2]) + x.scatter_add(0, torch.tensor([[1], [1]]), s[:2, :1]) + x.scatter(0, torch.tensor([[2]]), 5.0)
x.index_put((torch.tensor([0, 0]),), s[1], accumulate=True) + x.masked_scatter(data > 0.5, s)
x * torch.arange(1, 9, 2) + torch.eye(3, 4) + torch.full_like(x, 2) + x.new_ones(4) * torch.linspace(0, 1, 4)
x[..., (3 * x[0, 0]).long()] + x[(2 * x[0, 1]).long(), None, 1:] + F.one_hot(x[0].argmax(), 4)[:3]
F.conv1d(x[None], s[:2].reshape(2, 1, 4).expand(2, 3, 4)[..., :2], x[0, :2], padding=1, dilation=2)
F.conv2d(x.expand(2, 1, 3, 4), s[None, None, :2, :3], stride=(1, 2), padding=(1, 2))
x.scatter(1, torch.tensor([[0], [3], [3]]), s[:, :1]) + x.scatter_add(0, torch.zeros(2, 4).long(), s[:2])
x.median() + x.median(0).values + x.median(1, True)[0] + s[:, :3].det()
F.cross_entropy(s, torch.tensor([0, -100, 3]), weight=data[0]) + F.binary_cross_entropy(x, data)
x * x.detach() + x.data * x + x.detach()[0] * x[0]
""".strip().splitlines(),
]


def fill_rows(x):
    path = torch.zeros(4, 4)
    for t in range(1, 4):
        path[t] = path[t - 1].exp() + x[t - 1]
    return path


def fill_cells(x):
    table = x.new_empty(2, 3)
    earlier = table[:, 1]
    for i in range(2):
        for j in range(3):
            table[i, j] = x[j, i] * (i + 1)
    return table * earlier[:, None]


def overwrite(x):
    y = x.clone()
    before = y.sum()
    y[:, 1::2] += x[:, :1]
    y.T[0].mul_(2)
    y.diagonal().fill_(1)
    y[y > 1.2] = 0.5
    y[[0, 2], [3, 3]] = x[0, :2]
    y.view(-1)[5:7].zero_()
    return y.unsqueeze_(0) * before


def without_gradient(x):
    with torch.no_grad():
        scale = x.std()
    y = x / scale
    y.data.diagonal().add_(x.data[:, 0])
    return y * y


@pytest.mark.parametrize("case", [*CASES, fill_rows, fill_cells, overwrite, without_gradient])
def test_the_library_computes_what_torch_does(case):
    x, data = (0.1 + 0.8 * torch.rand(3, 4)).requires_grad_(), torch.rand(3, 4)
    recorder, latent = Recorder({}), Node("site", x)
    latent.is_latent = latent.is_smooth = True
    recorder.register(x, latent)

    def run(x):
        names = {"x": x, "s": x - 0.5, "m": x @ x.T + torch.eye(3), "data": data}
        names["F"] = torch.nn.functional
        return case(x) if callable(case) else eval(case, globals(), names)

    with Escapes(recorder), recorder:
        root = recorder.node_of(run(x))
    assert recorder.failure is None
    steps = plan_replay([root], {latent})
    entries = Entries(recorder, steps)

    fresh = (0.1 + 0.8 * torch.rand(3, 4)).requires_grad_()
    variable = _core.variable(_aten.from_torch(fresh))
    ours = replay(steps, entries.read(entries.as_data(entries.compute([]))) | {latent: variable})[
        root
    ]
    expected = run(fresh)
    torch.testing.assert_close(torch.from_numpy(ours.numpy()), expected.detach())
    weights = torch.rand_like(expected)
    slope = _core.grad((ours * weights.numpy()).sum(), [variable])[0]
    torch.testing.assert_close(
        torch.from_numpy(slope.numpy()), torch.autograd.grad(expected, fresh, weights)[0]
    )
