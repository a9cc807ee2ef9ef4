import threading
from contextlib import contextmanager

import httpx
import pytest

import arcspan
from arcspan.server.app import create_app
from arcspan.server.running import address, listen, make_server


@contextmanager
def _serving(models, most_bytes=3_000_000, most_requests=64):
    with listen("127.0.0.1", 0) as listener:
        server, url = make_server(create_app(models, most_bytes, most_requests)), address(listener)
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, timeout=300, trust_env=False, verify=False) as client:
                client.get("/health")
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="session")
def serving():
    """Runs a server on a free port of the loopback, and gives a client of it."""
    return _serving


@pytest.fixture(scope="session")
def models():
    """Warm, as in `arcspan serve`: compiling the kernels can outlast a browser's time limit."""
    models = {name: arcspan.load(name, threads=1) for name in ("en-fast", "en-greedy")}
    for parser in models.values():
        parser("This loads the compiled code.")
    return models


@pytest.fixture(scope="module")
def client(models):
    with _serving(models) as client:
        yield client
