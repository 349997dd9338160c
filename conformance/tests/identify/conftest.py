import pytest

from stdmm_conformance.identify import neighbours


@pytest.fixture
def no_neighbours(monkeypatch):
    """Confirm without the search against each neighbour, which compiles a kernel for every one.

    test_search.py checks that search, and so does the inference of an unknown device.
    """
    monkeypatch.setattr(neighbours, "telling_inputs", lambda *_: [])
