import uuid

import pytest

from tests.support.apps.shop import Shop


@pytest.fixture
def shops(tmp_path, closing):
    """Several services. Their names are new, as a Temporal server outlives the test."""

    def start(*names):
        return [closing(Shop(tmp_path / name, f"{name}-{uuid.uuid4().hex[:4]}")) for name in names]

    return start
