import pytest

from stdmm.engines.cpu import products


@pytest.fixture(autouse=True)
def no_silent_fallback(monkeypatch):
    """A product that went to the reference would be compared with itself."""
    original = products.matmul

    def checked(problem):
        codes = original(problem)
        if codes is None:
            raise NotImplementedError("the fast engines declined")
        return codes

    monkeypatch.setattr(products, "matmul", checked)
