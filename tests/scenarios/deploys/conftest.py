import pytest

from tests.support.apps.deploys import VIEWS, App, Origin, point, write


@pytest.fixture
def releases(tmp_path):
    """A folder with releases/1, and the link `current` to it."""
    base = write(tmp_path / "srv", {"releases/1/views.py": VIEWS, "releases/1/logo.svg": "<svg/>"})
    point(base / "current", "releases/1")
    return base


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path / "origin")
    origin.first = origin.commit("Start", {"views.py": VIEWS, "README": "Notes\n", ".gitignore": "__pycache__\n"})
    return origin


@pytest.fixture
def tree(origin, tmp_path):
    return origin.clone(tmp_path / "tree")


@pytest.fixture
def serve(tmp_path, closing):
    return lambda folder: closing(App(tmp_path, folder)).restart()
