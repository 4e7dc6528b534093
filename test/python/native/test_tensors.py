import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pplc

X = np.arange(120.0).reshape(2, 3, 4, 5)


def random_key(random):
    def part(size):
        return [
            int(random.integers(-size, size)),
            slice(None),
            slice(int(random.integers(size)), None),
            slice(None, -1),
            slice(None, None, int(random.choice([-2, -1, 2]))),
            random.integers(size, size=2),
            random.integers(size, size=(3, 1)),
            [-1, 0],
        ][random.integers(8)]

    count = int(random.integers(1, 5))
    if random.random() < 0.3:
        key = [..., *map(part, X.shape[-count:])]
    else:
        key = [*map(part, X.shape[:count])]
    if random.random() < 0.3:
        key.insert(random.integers(len(key) + 1), None)
    return tuple(key)


def test_indexing_is_numpys():
    random, x = np.random.default_rng(1), pplc.tensor(X)
    for _ in range(500):
        key = random_key(random)
        assert_array_equal(x[key].numpy(), X[key], err_msg=str(key), strict=True)
    keep = np.array([True, False, True])
    assert_array_equal(x[:, keep], X[:, keep])


def test_a_negative_number_in_an_array_is_no_index():
    with pytest.raises(pplc.Error, match="-1") as caught:
        pplc.tensor(X)[np.array([0, -1])]
    assert caught.value.kind == pplc.ErrorKind.BAD_INDEX


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "ge", "eq", "matmul"]
)
def test_operators_take_arrays_on_either_side(name):
    function, a, b = getattr(operator, name), np.array([[1.5, 2], [3, 4]]), np.array([2.0, 3])
    for result in (function(pplc.tensor(a), b), function(a, pplc.tensor(b))):
        assert isinstance(result, pplc.Tensor)
        assert_allclose(result.numpy(), function(a, b))


def test_numpys_functions_keep_the_gradient():
    x = pplc.variable([0.5, 2.0])
    y = np.sum(np.where(x > 1, np.exp(x), np.float64(3) * np.log(x)))
    assert_allclose(pplc.grad(y, [x])[0], [6, np.exp(2)])
    assert np.median(x) == 1.25


def test_a_list_of_tensors_keeps_the_gradient():
    x = pplc.variable(3.0)
    assert pplc.grad(pplc.sum([x, x * x, 1.0]), [x])[0].item() == 7


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (np.array([1, 2], dtype=np.uint8), np.array([1, 2])),
        (np.array([[1, 2], [3, 4]], dtype=np.float32).T, np.array([[1.0, 3], [2, 4]])),
        (np.array([True, False]), np.array([True, False])),
        (np.array([2**62 + 1]), np.array([2**62 + 1])),
        (np.ma.array([1, 2], mask=[False, True]), np.array([1, np.nan])),
        ([1.0, None], np.array([1, np.nan])),
        (np.zeros((0, 3)), np.zeros((0, 3))),
    ],
)
def test_arrays_come_back_whole(given, expected):
    assert_array_equal(pplc.tensor(given).numpy(), expected, strict=True)


@pytest.mark.parametrize("given", ["text", None, 1j, np.array([2**63], dtype=np.uint64)])
def test_what_holds_no_numbers_is_refused(given):
    with pytest.raises(TypeError):
        pplc.tensor(given)


def test_solvers_take_any_structure():
    rate = pplc.variable(0.5)
    slope = lambda t, x: {"gut": -rate * x["gut"], "blood": rate * x["gut"]}  # noqa: E731
    path = pplc.odeint(slope, {"gut": 1.0, "blood": 0.0}, [1.0, 2.0])
    assert_allclose(path["blood"], 1 - np.exp([-0.5, -1]), rtol=1e-5)
    assert_allclose(pplc.grad(path["gut"][1], [rate])[0], -2 * np.exp(-1), rtol=1e-5)
    dosed = pplc.odeint(lambda t, x: -x, 0.0, [2.0], events=pplc.OdeEvents([1.0], amount=3.0))
    assert_allclose(dosed, [3 / np.e], rtol=1e-5)
    assert_allclose(pplc.solve_root(lambda x: x * x - 2, 1.0), np.sqrt(2))
    assert_allclose(pplc.integrate(lambda x: pplc.exp(-x), 0.0, np.inf), 1)


def test_loops_and_branches_take_any_structure():
    last, sums = pplc.scan(lambda c, t: ((c[1], c[0] + c[1]), {"sum": c[0]}), (0, 1), 6)
    assert [part.item() for part in last] == [8, 13]
    assert_array_equal(sums["sum"], [0, 1, 1, 2, 3, 5])
    assert pplc.while_loop(lambda x: x < 100, lambda x: 2 * x, 1, max_steps=10).item() == 128
    assert_array_equal(pplc.cond([True, False], lambda: (1, 2), lambda: (3, 4))[1], [2, 4])
    with pytest.raises(TypeError, match="the next carry is laid out as"):
        pplc.scan(lambda c, t: (c[0], None), (0, 1), 3)
