"""What the fit and the profile on the pool share: one search for best moves."""

from dataclasses import replace
from functools import cached_property

from rwp._search.finders import fastest_finder
from rwp._search.search import MoveSearch
from rwp.costs import MahalanobisCost, NormCost
from rwp.data.units import Design, centered, inverse_covariance_root, median
from rwp.pool.wide import is_wide, on_principal_axes
from rwp.problem import Problem


class SearchedProblem(Problem):
    """A problem whose support is finite. Its search has the labels less ``offset``."""

    make_finder = staticmethod(fastest_finder)

    @cached_property
    def offset(self) -> float:
        # A loss that sees only y − f would lose digits to an offset in y, and change nothing.
        return median(self.sample.y, None) if self.fit_intercept and self.loss.ramp else 0.0

    @cached_property
    def ridge_design(self) -> Design:
        """The design for fits with a ridge. Wide ones need that to be diagonal."""
        data = self.sample.X, self.fit_intercept
        return on_principal_axes(*data) if is_wide(*data) else self.design

    @cached_property
    def search(self) -> MoveSearch:
        sample = replace(self.sample, y=self.sample.y - self.offset) if self.offset else self.sample
        cost, points = self.cost, sample.positions
        if sample.weights is not None and isinstance(cost, MahalanobisCost) and cost.is_whitening:
            root = inverse_covariance_root(points, sample.counts)
            cost, points = NormCost(2, cost.power), centered(points)[0] @ root
        geometry = cost.bind(points)
        return MoveSearch(
            sample, self.loss, geometry, self.n_jobs, self.flip_cost, self.make_finder
        )
