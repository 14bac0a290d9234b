import pytest
from threadpoolctl import threadpool_limits

from rwp.transport import finders


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(params=["table", "tree"])
def finder(request, monkeypatch):
    """Run a test on both searches, although small problems would only use the table."""
    if request.param == "tree":
        monkeypatch.setattr(finders, "_table_is_faster", lambda *_: False)
