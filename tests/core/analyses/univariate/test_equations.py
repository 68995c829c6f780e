import numpy as np
import pytest

from metabodesk.core.analyses.univariate.default_model.equations import (
    cholesky,
    cross_products,
    eliminated,
    regression,
)


@pytest.mark.parametrize("terms", [3, 30])
def test_each_features_equations_are_solved_as_lapack_solves_them(terms):
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=(60, terms)), rng.uniform(0, 2, (60, 4))
    products = cross_products(columns, weights)
    factors, left = cholesky(products.copy()), eliminated(products.copy(), 2)
    coefficients, squares = regression(products.copy())
    for feature, root in enumerate(np.sqrt(weights.T)):
        table = columns * root[:, None]
        theirs, (residual,), *_ = np.linalg.lstsq(table[:, :-1], table[:, -1])
        assert coefficients[:, feature] == pytest.approx(theirs)
        assert squares[feature] == pytest.approx(residual)
        whole = table.T @ table
        assert np.triu(factors[:, :, feature]) == pytest.approx(np.linalg.cholesky(whole).T)
        assert left[:, :, feature] == pytest.approx(np.linalg.inv(np.linalg.inv(whole)[2:, 2:]))
