"""The dictionary and both solvers, against plain NumPy, SciPy and planted codes."""

import numpy as np
import pytest
import scipy.optimize
from keras import ops

from rwta_tf.layers import BilinearConvTranspose
from rwta_tf.ops import alternation, convex
from rwta_tf.ops.dictionary import Dictionary, lipschitz

SOLVERS = ("convex", "alternation")


def random_filters(transforms, features, size, channels=1, seed=0):
    filters = np.random.default_rng(seed).normal(size=(transforms, features, size, size, channels))
    return (filters / np.sqrt((filters**2).sum(axis=(2, 3, 4), keepdims=True))).astype("float32")


def paint(filters, z):
    """The transposed convolution of z [time, rows, cols, features, transforms], by loops."""
    size, (time, rows, cols) = filters.shape[2], z.shape[:3]
    stride = size // 2
    canvas = np.zeros((time, (rows + 1) * stride, (cols + 1) * stride, filters.shape[-1]))
    for row, col in np.ndindex(rows, cols):
        patch = np.einsum("tij,jiyxc->tyxc", z[:, row, col], filters)
        canvas[:, row * stride : row * stride + size, col * stride : col * stride + size] += patch
    return canvas[:, stride:-stride, stride:-stride]


def objective(filters, clip, z, sparsity):
    return 0.5 * ((clip - paint(filters, z)) ** 2).sum() + sparsity * z.sum(-1).max(0).sum()


def solve(solver, filters, clip, sparsity, iterations):
    filters = ops.array(filters)
    dictionary = Dictionary(filters, (1, *clip.shape))
    blocks = dictionary.to_blocks(ops.array(clip[None], "float32"))
    if solver == "convex":
        codes = convex.solve(dictionary, blocks, sparsity, iterations).codes
    else:
        r, x = alternation.solve(dictionary, blocks, sparsity, iterations, 1 / lipschitz(filters))
        codes = r * x
    return np.array(dictionary.to_maps(codes))[0]


@pytest.fixture(scope="module")
def problem():
    """A small problem, and its optimum by SciPy: a quadratic program in z and r."""
    filters, sparsity, shape = random_filters(2, 2, 4), 0.7, (3, 3, 3, 2, 2)
    clip = np.random.default_rng(1).normal(size=(3, 4, 4, 1))
    count = np.prod(shape)
    matrix = np.stack([paint(filters, unit.reshape(shape)).ravel() for unit in np.eye(count)], 1)
    covers = np.hstack([-np.kron(np.eye(count // 2), [1, 1]), np.tile(np.eye(18), (3, 1))])

    def value(v):
        residual = matrix @ v[:count] - clip.ravel()
        slope = np.concatenate([matrix.T @ residual, np.full(18, sparsity)])
        return 0.5 * residual @ residual + sparsity * v[count:].sum(), slope

    best = scipy.optimize.minimize(
        value,
        np.zeros(count + 18),
        jac=True,
        method="SLSQP",
        bounds=scipy.optimize.Bounds(0, np.inf),
        constraints=scipy.optimize.LinearConstraint(covers, 0, np.inf),
        options={"maxiter": 500, "ftol": 1e-10},
    )
    assert best.success
    return filters, clip, sparsity, best.fun


@pytest.mark.parametrize("channels", [1, 3])
def test_the_layer_paints_unit_norm_products(channels):
    layer = BilinearConvTranspose(3, 2, 6, channels)
    rng = np.random.default_rng(0)
    r, x = rng.random((2, 4, 5, 3), "float32"), rng.random((2, 3, 4, 5, 3, 2), "float32")
    filters = np.einsum("jab,ib->jia", layer.G.numpy(), layer.U.numpy())
    filters = (filters / np.linalg.norm(filters, axis=-1, keepdims=True)).reshape(2, 3, 6, 6, -1)
    expected = [paint(filters, r[n, ..., None] * x[n]) for n in range(2)]
    np.testing.assert_allclose(layer([r, x]), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_analysis_is_the_adjoint_of_synthesis_at_any_size(seed):
    rng = np.random.default_rng(seed)
    shape = (*rng.integers(1, 4, 2).tolist(), *rng.integers(1, 14, 2).tolist(), 1)
    dictionary = Dictionary(ops.array(random_filters(2, 3, 6)), shape)
    clips = rng.normal(size=shape).astype("float32")
    blocks, codes = dictionary.to_blocks(clips), rng.random(dictionary.code_shape, "float32")
    np.testing.assert_array_equal(dictionary.to_clips(blocks), clips)
    assert np.sum(dictionary.synthesize(codes) * blocks) == pytest.approx(
        np.sum(dictionary.analyze(blocks) * codes), abs=1e-3
    )


@pytest.mark.parametrize(("solver", "slack"), [("convex", 1e-4), ("alternation", 5e-3)])
def test_solvers_reach_scipys_optimum(problem, solver, slack):
    filters, clip, sparsity, best = problem
    z = solve(solver, filters, clip, sparsity, 300)
    assert z.min() >= 0
    assert objective(filters, clip, z, sparsity) == pytest.approx(best, rel=slack)


@pytest.mark.parametrize("solver", SOLVERS)
def test_solvers_recover_planted_codes(solver):
    filters, rng = random_filters(2, 3, 12), np.random.default_rng(2)
    planted = np.zeros((3, 5, 5, 3, 2))
    for row, col, feature in ((1, 1, 0), (3, 2, 1), (2, 3, 2)):
        planted[range(3), row, col, feature, rng.integers(2, size=3)] = 10
    z = solve(solver, filters, paint(filters, planted), 0.5, 300)
    np.testing.assert_allclose(z, planted, atol=0.4)


@pytest.mark.parametrize("iterations", [2, 10, 200])
def test_the_duality_gap_bounds_the_true_distance(problem, iterations):
    filters, clip, sparsity, best = problem
    dictionary = Dictionary(ops.array(filters), (1, *clip.shape))
    blocks = dictionary.to_blocks(ops.array(clip[None], "float32"))
    state = convex.solve(dictionary, blocks, sparsity, iterations)
    gap = float(convex.duality_gap(dictionary, blocks, state.codes, state.dual, sparsity)[0])
    value = objective(filters, clip, np.array(dictionary.to_maps(state.codes))[0], sparsity)
    assert gap >= (value - best) / value - 1e-5
    assert iterations < 200 or gap < 1e-3


def test_projection_to_the_simplex_matches_sorting():
    values = np.random.default_rng(0).normal(size=(8, 200)).astype("float32")
    ordered = -np.sort(-values, axis=0)
    threshold = ((ordered.cumsum(axis=0) - 1) / np.arange(1, 9)[:, None]).max(axis=0).clip(0)
    expected = (values - threshold).clip(0)
    np.testing.assert_allclose(alternation.project_to_simplex(values), expected, atol=1e-5)
