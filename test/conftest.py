import pytest

pytest.register_assert_rewrite("harness", "oracle", "cluster")


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def cluster():
    from cluster import cluster_or_skip  # after the line that has its assertions rewritten

    yield from cluster_or_skip()
