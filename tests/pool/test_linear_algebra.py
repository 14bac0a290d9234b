"""The engine's own linear algebra, against NumPy's."""

import numpy as np
import pytest

from rwp._linalg import inverse_cholesky
from rwp._search.compiled import kernel
from rwp._solvers.dense import add_gram, panel_for
from rwp._solvers.positive import log_determinant, solve_positive


@kernel
def gram(columns, weights, panel, out):
    add_gram(columns, weights, panel, out)


def positive_matrix(order):
    rows = np.random.default_rng(order).normal(size=(2 * order, order))
    return rows.T @ rows


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (7, 513), (10, 1500)])
def test_weighted_gram(shape):
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=shape), rng.random(shape[1])
    found = np.eye(shape[0])
    gram(columns, weights, panel_for(shape[0]), found)
    np.testing.assert_allclose(found, np.triu(np.eye(shape[0]) + columns * weights @ columns.T))


@pytest.mark.parametrize("order", [0, 1, 5, 63, 64, 65, 66, 67, 530])
def test_positive_systems_of_every_size(order):
    matrix, right = positive_matrix(order), np.arange(float(order))
    np.testing.assert_allclose(matrix @ solve_positive(matrix.copy(), right), right, atol=1e-9)
    assert log_determinant(matrix.copy()) == pytest.approx(np.log(np.linalg.eigvalsh(matrix)).sum())
    root = inverse_cholesky(matrix)
    np.testing.assert_allclose(root @ matrix @ root.T, np.eye(order), atol=1e-10)
    assert not np.triu(root, 1).any()


@pytest.mark.parametrize("order", [6, 80])
def test_a_matrix_that_is_indefinite_by_rounding_is_solved_but_has_no_root(order):
    rows = np.random.default_rng(0).normal(size=(order // 2, order))
    matrix = rows.T @ rows - 1e-13 * np.eye(order)
    right = matrix @ np.ones(order)
    np.testing.assert_allclose(matrix @ solve_positive(matrix.copy(), right), right, atol=1e-7)
    with pytest.raises(np.linalg.LinAlgError):
        inverse_cholesky(matrix)
