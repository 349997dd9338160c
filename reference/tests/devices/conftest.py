from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3].parent / "shared"


def _folder(name):
    if not (SHARED / name).is_dir():
        pytest.skip(f"../shared/{name} is absent: hardware captures are not part of the project")
    return SHARED / name


@pytest.fixture
def captures():
    return _folder("captures")


@pytest.fixture
def more_captures():
    return _folder("more-captures")
