"""What the fit and the profile on the pool share: one search for best moves."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rwp._search.finders import fastest_finder
from rwp._search.search import MoveSearch
from rwp.problem import Problem


class SearchedProblem(Problem):
    """A problem whose support is finite. Its search has the labels less ``offset``."""

    make_finder = staticmethod(fastest_finder)

    @cached_property
    def offset(self) -> float:
        # A loss that sees only y − f would lose digits to an offset in y, and change nothing.
        return float(np.median(self.sample.y)) if self.fit_intercept and self.loss.ramp else 0.0

    @cached_property
    def search(self) -> MoveSearch:
        sample = replace(self.sample, y=self.sample.y - self.offset)
        geometry = self.cost.bind(sample.positions)
        return MoveSearch(
            sample, self.loss, geometry, self.n_jobs, self.flip_cost, self.make_finder
        )
