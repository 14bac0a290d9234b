"""The studies that compare supports and norms."""

import numpy as np
import pytest

from simulations import illustrations, norm_rates, supervised_radius
from simulations.framework import Run
from simulations.variants import compare


def test_illustrated_moves_spend_their_budgets(tmp_path):
    tables = illustrations.compute(Run("quick", tmp_path))
    points = tables["arcs"][["x1", "x2"]].to_numpy()
    for (problem, _), moves in tables["worst_moves"].groupby(["problem", "support"]):
        options = illustrations.PROBLEMS[problem]
        lengths = np.linalg.norm(moves[["x1", "x2"]] - points[moves["row"]], axis=1)
        costs = lengths ** (2 if options["cost"] == "sqeuclidean" else 1)
        # Moves of less than a thousandth of a row are not listed.
        assert moves["share"] @ costs / 12 == pytest.approx(options["radius"], rel=1e-2)


def test_variants_share_their_samples_and_so_keep_their_order(tmp_path):
    variants = {cost: {"cost": cost} for cost in norm_rates.NORMS} | supervised_radius.VARIANTS
    tables = compare(Run("quick", tmp_path), "order", variants, [(2, 30), (2, 60)], 20)
    found = tables["quantiles"].pivot(index="n", columns="variant", values="quantile")
    assert (found["pool"] == found["sqeuclidean"]).all()
    assert found.eval("free < pool < sqcityblock <= 2 * pool <= 4 * sqchebyshev").all()
    assert len(tables["exponents"]) == len(variants)
