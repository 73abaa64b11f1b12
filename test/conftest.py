import signal

import pytest

pytest.register_assert_rewrite("harness", "oracle", "cluster")

# A background job starts with SIGINT ignored, and the programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def cluster():
    from cluster import cluster_or_skip  # after the line that has its assertions rewritten

    yield from cluster_or_skip()


def pytest_collection_modifyitems(items):
    """The longest first, or parallel workers would end by waiting for them."""
    items.sort(key=lambda item: item.get_closest_marker("heavy") is None)
