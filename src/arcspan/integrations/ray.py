"""Parsing on Ray Data: the actor class for `map_batches`, and the connection that `--ray` makes."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any
from unittest import mock

from arcspan.api import File, load_parser
from arcspan.document import ArcspanError, Document
from arcspan.formats.options import ReadOptions
from arcspan.formats.records import find_text_field, record_documents
from arcspan.parsing.request import Request
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.system.extras import require
from arcspan.system.threads import usable_cores

__all__ = ["ParserActor"]

logger = logging.getLogger("arcspan")

_LOCAL_STORE_BYTES = 512 << 20  # Ray's default is a third of the memory, and units are small


class ParserActor:
    """A class for `Dataset.map_batches`. Each actor loads the model once.

    A batch in any of Ray's formats gives a table in arcspan's Parquet schema, with the batch's
    other columns as they were. A text of over 100,000 characters gives a row for each of its parts,
    and a null one counts as empty.
    """

    def __init__(
        self,
        model: File = DEFAULT_MODEL,
        *,
        text_field: str = "text",
        threads: int = 1,
        beam: int | None = None,
        best: int = 1,
        enhanced: bool = False,
    ) -> None:
        require("parquet", "ParserActor")
        self._request = Request.of(best=best, enhanced=enhanced)
        self._options = ReadOptions(text_field)
        self._parser = load_parser(model, threads=threads, beam=beam)

    def __call__(self, batch: Any) -> Any:
        import pyarrow as pa

        from arcspan.formats.arrow import RESERVED, table_of

        table = _as_table(batch)
        text_field = find_text_field(table.column_names, self._options.text_field, "batch")
        taken = [name for name in table.column_names if name in (*RESERVED, text_field)]
        documents: list[Document] = []
        origins: list[int] = []
        for number, record in enumerate(table.select(taken).to_pylist()):
            if record[text_field] is None:
                record[text_field] = ""
            documents += record_documents(record, None, None, self._options)
            origins += [number] * (len(documents) - len(origins))
        result = table_of(list(self._parser.pipe(documents, **self._request._asdict())), types={})
        others = table.drop_columns(taken).take(pa.array(origins, pa.int64()))
        for field, column in zip(others.schema, others.columns, strict=True):
            result = result.append_column(field, column)
        return result


def _as_table(batch: Any) -> Any:
    import pyarrow as pa

    if isinstance(batch, pa.Table):
        return batch
    if not isinstance(batch, dict):
        return pa.Table.from_pandas(batch, preserve_index=False)
    return pa.table(
        {name: x.tolist() if getattr(x, "ndim", 1) > 1 else x for name, x in batch.items()}
    )


@contextmanager
def _local_ray(cpus: int) -> Iterator[None]:
    """Start a Ray that uses loopback only. This patches two private names of Ray.

    `ENABLE_RAY_CLUSTER`: while it is true, Ray replaces a loopback address with the machine's
    outward address. The environment variable sets it only if Ray has not been imported yet.

    `Node.start_api_server`: Ray starts the dashboard's process even with the dashboard and usage
    reports turned off, and that process queries the cloud providers' metadata services. No public
    setting prevents this, and Ray Data does not need the process.
    """
    # By default Ray lowers its workers' priority below that of every other program.
    with mock.patch.dict(
        os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_worker_niceness="0"
    ):
        import ray
        from ray._private import node, ray_constants

        with (
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
            mock.patch.object(node.Node, "start_api_server"),
        ):
            try:
                ray.init(
                    "local",
                    num_cpus=cpus,
                    num_gpus=0,
                    resources={"TPU": 0},  # Ray asks the metadata service about any TPU it has
                    object_store_memory=_LOCAL_STORE_BYTES,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _node_ip_address="127.0.0.1",
                )
                yield
            finally:
                ray.shutdown()


@contextmanager
def _remote_ray(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise ArcspanError(f"cannot connect to Ray at {address}: {cause}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def connected(address: str, jobs: int | None) -> Iterator[int]:
    """Join a cluster, or start one for "local", and yield the number of actors to use.

    One CPU is left free for reading the input.
    """
    require("ray", "--ray")
    with mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"), redirect_stdout(sys.stderr):
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # it prints harmless errors
        cpus = jobs + 1 if jobs else max(usable_cores(), 2)
        with _local_ray(cpus) if address == "local" else _remote_ray(address):
            import ray.data

            logging.getLogger("ray.data").setLevel(logging.CRITICAL)
            most = int(ray.cluster_resources().get("CPU", 0)) - 1
            if most < 1:
                raise ArcspanError(f"the Ray cluster at {address} needs at least two CPUs")
            if jobs and jobs > most:
                logger.warning("--jobs is cut to %d, to leave the cluster a CPU for reading.", most)
            yield min(jobs or most, most)
