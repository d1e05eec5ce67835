import tempfile

import pytest

from tests.support.apps.django_site import DjangoSite


@pytest.fixture
def django_site(tmp_path):
    with tempfile.TemporaryDirectory() as sockets:
        site = DjangoSite(tmp_path, sockets)
        try:
            site.await_serving()
            yield site
        finally:
            site.close()
