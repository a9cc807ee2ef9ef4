"""`arcspan parse`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import arcspan
from arcspan.api import PARSER, check_kind, load_parser
from arcspan.cli.guards import checked_output
from arcspan.cli.inputs import mirrored_sources, names_folder, shared_sources
from arcspan.cli.messages import tell
from arcspan.cli.options import (
    Beam,
    Confidence,
    Encoding,
    InputFormat,
    Inputs,
    LineBreakMode,
    Offsets,
    OutputFormat,
    Overwrite,
    TextField,
    Texts,
    Threads,
    explain_waiting,
    input_files,
)
from arcspan.corpus.codec import Codec
from arcspan.corpus.journal import Settings
from arcspan.corpus.mirror import FolderOutput
from arcspan.corpus.outputs import FileOutput, StreamOutput
from arcspan.corpus.report import Tally
from arcspan.corpus.run import run, settings_of
from arcspan.corpus.sources import Reader, Source
from arcspan.corpus.task import Task
from arcspan.document import Document, UsageError
from arcspan.extras import require
from arcspan.formats import writing
from arcspan.formats.decoding import Meter
from arcspan.formats.files import is_stream
from arcspan.formats.names import compression, detect_format, is_standard, source_name
from arcspan.formats.reading import check_input_options
from arcspan.formats.values import strictly
from arcspan.runtime.folder import DEFAULT_MODEL, bundled
from arcspan.runtime.request import Request


def parse(
    inputs: Inputs = None,
    texts: Texts = None,
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="MODEL", help="A bundled model or a folder.")
    ] = DEFAULT_MODEL,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE or FOLDER/",
            help="A folder gets a file for each input. Default: standard output.",
            show_default=False,
        ),
    ] = "-",
    input_format: InputFormat = None,
    output_format: OutputFormat = None,
    encoding: Encoding = None,
    text_field: TextField = "text",
    line_breaks: LineBreakMode = "auto",
    jobs: Annotated[
        int | None,
        typer.Option(
            "--jobs",
            "-j",
            min=1,
            metavar="N",
            help="Processes that parse, also inside one file. "
            "Default: 1; with --ray, all CPUs but one.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on where a run with this output stopped.")
    ] = False,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Run on this Ray cluster; `local` starts one."),
    ] = None,
    threads: Threads = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMNS",
            help="Annotation of the input to keep, such as upos,lemma or head,deprel.",
        ),
    ] = None,
    best: Annotated[
        int, typer.Option(metavar="K", help="Write the K best parses of each sentence.")
    ] = 1,
    confidence: Confidence = False,
    offsets: Offsets = False,
    beam: Beam = None,
    trace: Annotated[
        bool,
        typer.Option(
            "--trace",
            help="Print each step of a transition-based model. The parse is written only with -o.",
        ),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Parse text into dependency and constituency trees."""
    check_input_options(input_format, encoding)
    if ray:
        require("ray", "--ray")  # before Parquet is asked for, which this extra includes
    request = Request.of(keep or (), best, line_breaks)
    texts = texts or []
    mirror = not ray and names_folder(output, inputs or [])
    written = _written_format(output, output_format, mirror, bool(ray))
    if (resume or ray) and is_stream(output):
        raise UsageError(f"{'--ray' if ray else '--resume'} needs -o with a file or a folder")
    if trace and (mirror or resume or ray or (jobs or 1) > 1 or not request.plain):
        raise UsageError(
            "--trace does not go with an output folder, --jobs, --resume, --ray, --keep or --best"
        )
    names = inputs or ([] if texts else ["-"])
    with ExitStack() as stack:
        if mirror:
            sources = mirrored_sources(texts, names, input_format, output, written, text_field)
        else:
            files = input_files(names, input_format, output, text_field) if names else []
            if not ray:
                files = stack.enter_context(
                    checked_output("parse", output, overwrite, inputs, files)
                )
            sources = shared_sources(texts, files)
        check_kind(model, PARSER)
        if ray or (jobs or 1) > 1:
            threads = threads or 1
            model = model if model in bundled() else os.fspath(Path(model).absolute())
        if any((input_format or detect_format(source.name)) == "parquet" for source in sources):
            require("parquet", "Parquet")  # now, and not hours into the run
        shared = len(sources) > 1 and not mirror
        reader = Reader(input_format, encoding, text_field, shared, request.best)
        options = writing.output_options(output, confidence, offsets)
        codec = Codec(written, options, compression(output))
        task = Task(partial(load_parser, model, threads=threads, beam=beam), request, codec)
        if not ray:
            explain_waiting(names)
        if trace:
            _trace(sources, reader, task, output)
            return
        settings = settings_of(model, beam, reader, task, arcspan.__version__)
        if ray:
            tally = _on_ray(ray, output, sources, reader, task, settings, jobs, resume)
        else:
            kind = StreamOutput if is_stream(output) else FileOutput
            folder = partial(FolderOutput, overwrite=overwrite)
            place = (folder if mirror else kind)(output, sources, codec)
            tally = run(place, reader, task, settings, jobs=jobs or 1, resume=resume)
    if mirror or ray or resume or tally.skipped:
        tell(tally)
    if tally.skipped:
        raise typer.Exit(1)


def _written_format(output: str, given: str | None, mirror: bool, ray: bool) -> str:
    if ray and given not in (None, "parquet"):
        raise UsageError("--ray writes Parquet; `arcspan convert` turns that into other formats")
    if given == "text":
        raise UsageError("--to text would only give back the input; use --to lines or --to tokens")
    default = "parquet" if ray else "conllu" if mirror else None
    written = writing.output_format(output, given or default)
    return "conllu" if written == "text" else written  # `-o parsed.txt` is meant to hold a parse


def _trace(sources: Sequence[Source], reader: Reader, task: Task, output: str) -> None:
    from arcspan.cli.trace import traced

    nlp = task.load()
    parsed = nlp.pipe(_documents(sources, reader), line_breaks=task.request.line_breaks)
    parsed = traced(nlp, parsed, hand_on=not is_standard(output))
    writing.write_file(parsed, output, task.codec.format, task.codec.options)


def _on_ray(
    address: str,
    output: str,
    sources: Sequence[Source],
    reader: Reader,
    task: Task,
    settings: Settings,
    jobs: int | None,
    resume: bool,
) -> Tally:
    from arcspan.corpus.cluster import check_empty, run_on_ray
    from arcspan.integrations.ray import connected

    for source in sources:
        if source.text is not None or source.streamed or not reader.has_records(source):
            raise UsageError(
                f"--ray reads files of Parquet or JSON Lines, or other records, and "
                f"{source_name(source.name)} is not one; `arcspan convert` makes them"
            )
    check_empty(output, resume)
    with connected(address, jobs) as actors:
        return run_on_ray(output, sources, reader, task, settings, actors)


def _documents(sources: Sequence[Source], reader: Reader) -> Iterator[Document]:
    return strictly(item for source in sources for item in reader.scan(source, Meter()))


def input_documents(
    texts: Sequence[str],
    files: Sequence[str],
    format: str | None,
    encoding: str | None,
    text_field: str = "text",
) -> Iterator[Document]:
    """The documents of all inputs. The parser makes `sent_id` from their ids, so those differ."""
    sources = shared_sources(texts, files)
    return _documents(sources, Reader(format, encoding, text_field, shared=len(sources) > 1))
