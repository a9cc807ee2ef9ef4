"""`--ray` and the actor class, with a real Ray on loopback."""

import inspect
import json
import os
import pickle
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path
from threading import Event
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli.conftest import command  # noqa: F401
from jobs.texts import json_lines, prose, records, save, tree

import arcspan
from arcspan.formats import limits
from arcspan.integrations import ray as integration
from arcspan.integrations.ray import ParserActor
from arcspan.jobs import cluster
from arcspan.jobs.units import Portion


def descendants():
    """The command line of each process below this one."""
    found, parents = {}, [os.getpid()]
    while parents:
        for listing in Path(f"/proc/{parents.pop()}/task").glob("*/children"):
            with suppress(OSError):
                for child in map(int, listing.read_text().split()):
                    found[child] = Path(f"/proc/{child}/cmdline").read_text()
                    parents.append(child)
    return found


def kill_an_actor_at_work(over):
    while not list(Path("out").glob("part-*")) and not over.wait(0.01):
        pass
    (actor,) = [id for id, line in descendants().items() if "(_Worker)" in line]
    os.kill(actor, signal.SIGKILL)
    return len(list(Path("out").glob("part-*")))


def documents_by_id(paths):
    documents = [document for path in paths for document in arcspan.read(path)]
    return sorted(documents, key=lambda document: (document.id, document.part))


def test_the_private_names_that_keep_ray_on_loopback_still_do_so(monkeypatch):
    """Run this before raising Ray's upper bound. It starts no process and opens no socket."""
    import ray
    from ray._private import node, ray_constants, services

    outward, dashboard = mock.Mock(), mock.Mock()
    monkeypatch.setattr(ray_constants, "ENABLE_RAY_CLUSTER", True)  # as after a user's import
    monkeypatch.setattr(services, "node_ip_address_from_perspective", outward)
    monkeypatch.setattr(services, "get_localhost_ip", lambda: "127.0.0.1")
    monkeypatch.setattr(services, "start_api_server", dashboard)
    assert '"_node_ip_address"' in inspect.getsource(ray.init)
    monkeypatch.setattr(ray, "init", init := mock.Mock())
    monkeypatch.setattr(ray, "shutdown", mock.Mock())
    with integration._local_ray(2):
        address = init.call_args.kwargs["_node_ip_address"]
        assert services.resolve_ip_for_localhost(address) == "127.0.0.1"
        head = mock.Mock(_gcs_address=None, _gcs_client=None)
        head.start_api_server = node.Node.start_api_server
        node.Node.start_head_processes(head)
        node.Node.start_api_server.assert_called_once()
    assert not outward.called and not dashboard.called


@pytest.mark.skipif(sys.platform != "linux", reason="finds Ray's processes in /proc")
@pytest.mark.slow
def test_a_local_ray(command, monkeypatch):
    """One test, because Ray takes long to start."""
    monkeypatch.setenv("HOME", str(Path.cwd()))  # Ray saves a token there
    monkeypatch.setattr(cluster, "UNIT_CHARACTERS", (2500, 2500))
    save({"in/a.jsonl": json_lines(records(300, "body")) + "{oops\n", "in/c.parquet": "damaged"})
    pq.write_table(pa.table({"body": [prose(2), prose(3)], "year": [1.5, 2]}), "in/b.parquet")
    line = ["parse", "in", "--text-field", "body"]
    assert command(*line, "-o", "local.parquet").status == 1
    with integration.connected("local", 1) as actors:
        import ray

        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        assert not any("dashboard.py" in each for each in descendants().values())
        assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
        monkeypatch.setattr(integration, "connected", lambda *_: nullcontext(actors))
        line += ["--ray", "local", "-o", "out"]
        with ThreadPoolExecutor() as pool:
            killed = pool.submit(kill_an_actor_at_work, over := Event())
            try:
                status, _, err = command(*line)
            finally:
                over.set()
        parts = sorted(Path("out").glob("*.parquet"))
        assert 0 < killed.result() < len(parts)
        assert status == 1
        assert "a.jsonl, line 301: not valid JSON" in err
        assert err.endswith("in 2 files; skipped 1 bad file and 1 bad record.\n")
        assert documents_by_id(parts) == documents_by_id(["local.parquet"])
        assert pq.read_table("out")["year"].null_count == 0

        whole, kept = tree("out"), parts[0].stat().st_mtime_ns
        parts[1].unlink()
        assert command(*line, "--resume", "--best", "2").status == 2
        assert command(*line, "--resume").err.splitlines()[-1] == err.splitlines()[-1]
        assert (tree("out"), parts[0].stat().st_mtime_ns) == (whole, kept)

        rows = ray.data.from_items(records(3), override_num_blocks=1)
        one = ray.data.ActorPoolStrategy(size=1)
        found = rows.map_batches(ParserActor, batch_size=2, compute=one).take_all()
        assert sorted((row["id"], row["year"], len(row["sentences"])) for row in found) == [
            (f"r{n}", 2000 + n, 1 + n) for n in range(3)
        ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.jsonl -o .", "is not empty, and Ray would add"),
        ("a.jsonl -o . --resume", "is not empty, and Ray would add"),
        ("a.jsonl -o a.txt", "the output is a folder"),
        ("a.txt -o out", "reads files of Parquet or JSON Lines"),
        ("a.jsonl -o out --to conllu", "--ray writes Parquet"),
        ("a.jsonl", "--ray needs -o"),
    ],
)
def test_bad_usage_is_refused_before_ray_starts(line, message, command, monkeypatch):
    monkeypatch.setattr(integration, "connected", None)
    status, _, err = command("parse", "--ray", "local", *line.split())
    assert (status, message in err) == (2, True)


def test_the_actor_takes_each_batch_format(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "PART_CHARACTERS", 100)
    columns = {"id": [1, 2, 3], "body": ["Owls hunt.", None, prose(4)], "part": ["a", "b", "c"]}
    columns["size"] = np.array([4, 5, 6], np.int8)
    actor = ParserActor(text_field="body", enhanced=True)
    table = actor(pa.table(columns))
    assert table["id"].to_pylist() == ["1", "2", "3", "3"]
    assert table["size"].equals(pa.chunked_array([[4, 5, 6, 6]], pa.int8()))
    assert json.loads(table["record"][0].as_py()) == {"part": "a"}
    assert actor(pd.DataFrame(columns)) == table
    assert actor({name: np.array(each) for name, each in columns.items()}) == table
    pq.write_table(table, tmp_path / "a.parquet")
    first, empty, *parts = arcspan.read(tmp_path / "a.parquet")
    assert [word.text for word in first.sentences[0].words] == ["Owls", "hunt", "."]
    assert first.sentences[0].words[1].deps == "0:root"
    assert (empty.sentences, "".join(part.text for part in parts)) == ([], prose(4))


def test_a_folder_that_the_workers_do_not_see_fails_the_run(tmp_path):
    """A worker finds no journal in a folder of its own, and the driver no part in its."""
    worker = cluster._Worker(None, {}, tmp_path)
    (result,) = worker({"unit": [pickle.dumps((0, 0, Portion(0)))]})["result"]
    assert "is not shared with Ray's workers" in str(pickle.loads(result))
    with pytest.raises(arcspan.ArcspanError, match="is not shared"):
        cluster._check_arrived(tmp_path / "part-00000-00000.parquet")
