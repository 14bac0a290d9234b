from functools import partial

import pytest
from threadpoolctl import threadpool_limits

from rwp._search.finders import fastest_finder
from rwp._search.tree_finder import TreeFinder
from rwp.pool.problem import PoolProblem
from rwp.supports import SUPPORTS

FINDERS = {
    "fastest": fastest_finder,
    "tree": partial(TreeFinder, credit=float("inf")),
    "blocks": partial(TreeFinder, credit=0),
}


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def search_with(monkeypatch):
    """Register a pool whose problems are searched by a given finder."""

    def register(finder):
        class Searched(PoolProblem):
            make_finder = staticmethod(finder)

        monkeypatch.setitem(SUPPORTS, "pool", Searched)

    return register


@pytest.fixture(params=FINDERS)
def finder(request, search_with):
    """Run a test on every search, although small problems would not use a tree."""
    search_with(FINDERS[request.param])
    return FINDERS[request.param]
