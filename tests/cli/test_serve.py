import re
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import httpx
import pytest


def test_it_serves_on_the_loopback_until_it_is_interrupted():
    main = (
        "import signal; signal.signal(2, signal.default_int_handler); from arcspan.cli import main"
    )
    options = ["--port", "0", "-m", "en-greedy", "--max-body", "0.001"]
    command = [sys.executable, "-c", f"{main}; main()", "serve", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving"))
            url = re.search(r"http://127\.0\.0\.1:\d+", line)[0]
            with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
                assert client.post("/parse", json={"text": "Hi."}).json()["model"] == "en-greedy"
                assert client.post("/parse", json={"text": "Hi." * 400}).status_code == 413
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=120)[1].strip() == ""
        finally:
            server.kill()


BUSY = """
import signal, sys
signal.signal(2, signal.default_int_handler)
from arcspan.cli import main
from arcspan.server import running
running.GRACE_SECONDS = float(sys.argv[1])
main(["serve", "--port", "0", "-m", "en-accurate", "--threads", "1"])
"""


@pytest.mark.parametrize(("interruptions", "grace"), [(1, 0.1), (2, 600)])
def test_a_busy_server_that_is_interrupted_answers_503(interruptions, grace):
    def refuses_connections():
        try:
            client.get("/health")
        except httpx.TransportError:
            return True

    command = [sys.executable, "-c", BUSY, str(grace)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if line.startswith("Serving"))
            url = re.search(r"http://127\.0\.0\.1:\d+", line)[0]
            client = httpx.Client(base_url=url, timeout=120, trust_env=False)
            with client, ThreadPoolExecutor(1) as pool:
                answer = pool.submit(client.post, "/parse", json={"text": "Owls hunt. " * 500_000})
                while not answer.done() and not client.get("/health").json()["requests"]:
                    time.sleep(0.05)
                server.send_signal(signal.SIGINT)
                if interruptions == 2:
                    while not refuses_connections():
                        time.sleep(0.05)
                    server.send_signal(signal.SIGINT)
                assert answer.result().status_code == 503
                assert answer.result().json() == {"detail": "the server is stopping"}
            assert len(server.communicate(timeout=120)[1].strip().splitlines()) <= 1
            assert server.returncode == 128 + signal.SIGINT
        finally:
            server.kill()


def test_mistakes_get_one_message(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = command("serve", "--port", str(taken.getsockname()[1]))
    assert status == 1 and "cannot listen" in err and "already in use;" in err and "--port" in err
    status, _, err = command("serve", "--port", "0", "-m", "missing")
    assert status == 1 and "is not a model" in err
    status, _, err = command("serve", "-m", "one/best", "-m", "other/best")
    assert status == 2 and "the id best" in err


def test_the_device_takes_the_models_that_can_use_it(command, monkeypatch):
    models = Path(__file__).parents[1] / "stored" / "0.1.0" / "models"
    monkeypatch.setattr("arcspan.server.running.make_server", lambda app: Mock())
    monkeypatch.setattr("arcspan.cli.serve.gc", Mock())
    monkeypatch.setattr(sys, "setswitchinterval", Mock())
    line = ["serve", "--port", "0", "--device", "cpu:0", "-m", str(models / "pipeline")]
    status, _, err = command(*line)
    assert status == 2 and "runs on the CPU only" in err
    status, _, err = command(*line, "-m", str(models / "transformer"))
    assert status == 0 and "The device cpu:0 runs transformer.\n" in err
