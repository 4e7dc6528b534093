"""The rules of linear algebra."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from pplc import _core as pl
from pplc._core import Tensor
from pplc.pyro._aten.reductions import norm
from pplc.pyro._aten.shapes import pad


def _add_product(x: Tensor, a: Tensor, b: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    product = a @ b if alpha == 1 else alpha * (a @ b)
    return product if beta == 0 else product + (x if beta == 1 else beta * x)


def _cholesky(x: Tensor, upper: bool = False, check_errors: bool = False) -> Tensor:
    factor = pl.cholesky(x)
    return factor.T if upper else factor


def _solve_triangular(
    a: Tensor, b: Tensor, *, upper: bool, left: bool = True, unitriangular: bool = False
) -> Tensor:
    if unitriangular:
        a = pl.where(pl.eye(a.shape[-1]), 1.0, a)
    if left:
        return pl.solve_triangular(a, b, upper=upper)
    return pl.solve_triangular(a, b.T, transpose=True, upper=upper).T


def _cholesky_solve(b: Tensor, factor: Tensor, upper: bool = False) -> Tensor:
    return pl.cholesky_solve(factor.T if upper else factor, b)


def _solve(a: Tensor, b: Tensor, left: bool = True, check_errors: bool = False) -> list[Tensor]:
    if not left:
        return [pl.solve(a.T, b.T).T]
    is_columns = b.ndim == 1 or (b.ndim == a.ndim - 1 and b.shape == a.shape[:-1])
    return [pl.solve(a, b[..., None])[..., 0] if is_columns else pl.solve(a, b)]


def _slogdet(x: Tensor) -> list[Tensor]:
    """The sign is that of the orthogonal factor: -1 if it has the eigenvalue -1 an odd number of
    times. Its complex ones come in pairs, which are equal eigenvalues of its symmetric part."""
    q, r = pl.qr(x)
    flips = (pl.eigh(pl.detach(q + q.T))[0] < -1.3).sum(-1)
    return [1 - 2 * (flips % 2), pl.log(pl.diagonal(r)).sum(-1)]


def _det(x: Tensor) -> list[Tensor]:
    sign, size = _slogdet(x)
    return [sign * pl.exp(size)]


def _distances(a: Tensor, b: Tensor, p: float = 2, compute_mode: Any = None) -> Tensor:
    return norm(a[..., :, None, :] - b[..., None, :, :], p, -1)


def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    transposed: bool,
    _: Sequence[int],
    groups: int,
) -> Tensor:
    """A product over the channels for each cell of the kernel."""
    if transposed or groups != 1:
        raise NotImplementedError
    kernel = [int(size) for size in weight.shape[2:]]
    x = pad(x, [width for width in reversed(padding) for _ in range(2)])
    x = pl.permute(x, [0, *range(2, x.ndim), 1])
    total: Any = 0.0 if bias is None else bias
    for cell in itertools.product(*map(range, kernel)):
        window = x
        for axis, (at, size, step, gap) in enumerate(
            zip(cell, kernel, stride, dilation, strict=True), 1
        ):
            stop = int(x.shape[axis]) - (size - 1 - at) * gap
            window = pl.slice(window, axis, at * gap, stop, step)
        total = total + window @ weight[(..., *cell)].T
    return pl.permute(total, [0, x.ndim - 1, *range(1, x.ndim - 1)])


RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("bmm", "dot", "mm", "mv"), pl.matmul),
    **dict.fromkeys(("addmm", "addmv", "baddbmm"), _add_product),
    "_cdist_forward": _distances,
    "_euclidean_dist": _distances,
    "_linalg_det": _det,
    "_linalg_eigh": lambda x, UPLO="L", compute_v=True: pl.eigh(x if UPLO == "L" else x.T),
    "_linalg_slogdet": _slogdet,
    "_linalg_solve_ex": _solve,
    "cholesky": _cholesky,
    "cholesky_inverse": lambda x, upper=False: _cholesky_solve(pl.eye(x.shape[-1]), x, upper),
    "cholesky_solve": _cholesky_solve,
    "convolution": _convolution,
    "linalg_cholesky_ex": lambda x, **options: [_cholesky(x, **options)],
    "linalg_inv_ex": lambda x, check_errors=False: [pl.inverse(x)],
    "linalg_matrix_exp": pl.matrix_exp,
    "linalg_solve_triangular": _solve_triangular,
    "trace": lambda x: pl.diagonal(x).sum(),
    "tril": pl.tril,
    "triu": pl.triu,
}
