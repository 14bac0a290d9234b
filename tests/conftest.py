import pytest
from threadpoolctl import threadpool_limits

from rwp._search import finders, tree_finder


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(params=["table", "tree", "blocks"])
def finder(request, monkeypatch):
    """Run a test on every search, although small problems would only use the table."""
    if request.param != "table":
        monkeypatch.setattr(finders, "_table_is_faster", lambda *_: False)
    if request.param == "tree":
        monkeypatch.setattr(tree_finder, "_BLOCKS_PAY", float("inf"))
    if request.param == "blocks":
        monkeypatch.setattr(tree_finder.TreeFinder, "_search_tree", lambda *_: False)
