from tests.running.conftest import cluster as cluster
