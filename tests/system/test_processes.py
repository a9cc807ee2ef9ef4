import os
import subprocess
import sys

from arcspan.system.processes import WORKER_DIED, spread

# The worker dies when it has written a part of any large message, as it may if memory runs out.
DIES_IN_A_LARGE_WRITE = """
import os
from multiprocessing.connection import Connection

from arcspan import ArcspanError
from arcspan.system.processes import spread

def large_result(item):
    send = Connection._send

    def send_part(self, data):
        if len(data) > 4096:
            send(self, data[:4096])
            os._exit(9)
        send(self, data)

    Connection._send = send_part
    return bytes(1_000_000)

def die(item):
    os._exit(9)

if __name__ == "__main__":
    print([len(result) for result in spread(large_result, range(2), 2)])
    try:
        list(spread(die, range(2), 2))
    except ArcspanError as error:
        print(error)
"""


def test_results_come_in_the_order_of_the_items():
    assert list(spread(bytes, range(20), 2)) == [bytes(size) for size in range(20)]


def test_a_dying_worker_never_leaves_the_parent_waiting(tmp_path):
    script, scratch = tmp_path / "script.py", tmp_path / "scratch"
    script.write_text(DIES_IN_A_LARGE_WRITE)
    scratch.mkdir()
    run = subprocess.run(
        [sys.executable, script],
        env=os.environ | {"TMPDIR": str(scratch)},
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )
    assert run.stdout.splitlines() == ["[1000000, 1000000]", WORKER_DIED]
    assert not list(scratch.iterdir())
