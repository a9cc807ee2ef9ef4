"""`arcspan parse`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Annotated

import typer

import arcspan
from arcspan.api import load_parser
from arcspan.cli.guards import checked_output
from arcspan.cli.inputs import mirrored_sources, names_folder, read_sources, shared_sources
from arcspan.cli.messages import tell
from arcspan.cli.options import (
    Beam,
    Confidence,
    Device,
    Encoding,
    Enhanced,
    InputFormat,
    Inputs,
    LineBreakMode,
    Offsets,
    OutputFormat,
    Overwrite,
    Spaces,
    TextField,
    Texts,
    Threads,
    Without,
    explain_waiting,
    input_files,
)
from arcspan.document import Document, UsageError
from arcspan.drawing import neutralise
from arcspan.formats import writing
from arcspan.formats.names import detect_format
from arcspan.formats.options import WriteOptions
from arcspan.formats.reading import check_input_options
from arcspan.jobs.chunks import ChunkEncoder
from arcspan.jobs.journal import RunSettings
from arcspan.jobs.outputs import FileOutput, FolderOutput, Output, StreamOutput
from arcspan.jobs.parsing import UnitParser
from arcspan.jobs.report import Summary
from arcspan.jobs.run import run, settings_of
from arcspan.jobs.sources import Reader, Source
from arcspan.jobs.workers import Workers, default_count
from arcspan.parsing.request import Request
from arcspan.store.families import Kind
from arcspan.store.finding import DEFAULT_MODEL
from arcspan.store.loading import open_model
from arcspan.store.model import CPU
from arcspan.system.extras import require
from arcspan.system.files import atomic_output, is_stream
from arcspan.system.paths import compression, is_standard, source_name


def parse(
    inputs: Inputs = None,
    texts: Texts = None,
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="MODEL", help="A model's name or folder.")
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
            "Default: up to 4 for a large input on the CPU, else 1; with --ray, all CPUs but one.",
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
    device: Device = CPU,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMNS",
            help="Annotation of the input to keep, such as upos,lemma or head,deprel or ner.",
        ),
    ] = None,
    best: Annotated[
        int, typer.Option(metavar="K", help="Write the K best parses of each sentence.")
    ] = 1,
    enhanced: Enhanced = False,
    confidence: Confidence = False,
    offsets: Offsets = False,
    spaces: Spaces = False,
    without: Without = None,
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
    if ray and device != CPU:
        raise UsageError("--ray does not go with --device: its workers run on the CPU")
    if ray:
        require("ray", "--ray")  # checked first, because this extra includes the Parquet one
    request = Request.of(keep or (), best, line_breaks, enhanced)
    texts = texts or []
    to_folder = not ray and names_folder(output, inputs or [])
    written = _written_format(output, output_format, to_folder, bool(ray))
    given = WriteOptions(confidence, offsets, enhanced=enhanced, spaces=spaces)
    needed = [(layer, f"--keep {layer}") for layer in sorted(request.keep)]
    options = writing.output_options(output, written, given, without or (), needed)
    if (resume or ray) and is_stream(output):
        raise UsageError(f"{'--ray' if ray else '--resume'} needs -o with a file or a folder")
    if trace and (to_folder or resume or ray or (jobs or 1) > 1 or not request.plain):
        raise UsageError(
            "--trace does not go with an output folder, --jobs, --resume, --ray, --keep or --best"
        )
    names = inputs or ([] if texts else ["-"])
    with ExitStack() as stack:
        if to_folder:
            sources = mirrored_sources(texts, names, input_format, output, written, text_field)
        else:
            files = input_files(names, input_format, output, text_field) if names else []
            if not ray:
                files = stack.enter_context(
                    checked_output("parse", output, overwrite, inputs, files)
                )
            sources = shared_sources(texts, files)
        stored = open_model(model).expect(Kind.PARSER)
        assert stored.folder  # no parser is a single file
        chosen = stored.options(threads, beam, device)
        # Each worker finds the model itself.
        worker_load = partial(
            load_parser, stored.folder.reference, threads=threads or 1, beam=beam, device=device
        )
        load = (
            worker_load if ray or (jobs or 1) > 1 else partial(stored.load, threads, beam, device)
        )
        if any((input_format or detect_format(source.name)) == "parquet" for source in sources):
            require("parquet", "Parquet")  # fail now, and not hours into the run
        shared = len(sources) > 1 and not to_folder
        reader = Reader(input_format, encoding, text_field, shared, request.best, spaces)
        encoder = ChunkEncoder(written, options, compression(output))
        unit_parser = UnitParser(load, request, encoder)
        if not ray:
            explain_waiting(names)
        if trace:
            _trace(sources, reader, unit_parser, output)
            return
        settings = settings_of(
            stored.folder.manifest, chosen, reader, unit_parser, arcspan.__version__
        )
        if ray:
            summary = _on_ray(ray, output, sources, reader, unit_parser, settings, jobs, resume)
        else:
            destination: Output
            if to_folder:
                destination = FolderOutput(output, sources, encoder, overwrite)
            elif is_stream(output):
                destination = StreamOutput(output, sources, encoder)
            else:
                destination = FileOutput(output, sources, encoder)
            if jobs or threads or device != CPU:  # each worker would hold a model on the device
                workers = Workers(jobs or 1, worker_load)
            else:
                workers = Workers(default_count(stored.folder.size), worker_load, optional=True)
            summary = run(
                destination, reader, unit_parser, settings, workers=workers, resume=resume
            )
    if to_folder or ray or resume or summary.skipped:
        tell(summary)
    if summary.skipped:
        raise typer.Exit(1)


def _written_format(output: str, given: str | None, to_folder: bool, ray: bool) -> str:
    if ray and given not in (None, "parquet"):
        raise UsageError("--ray writes Parquet; `arcspan convert` turns that into other formats")
    if given == "text":
        raise UsageError("--to text would only give back the input; use --to lines or --to tokens")
    default = "parquet" if ray else "conllu" if to_folder else None
    written = writing.output_format(output, given or default)
    return "conllu" if written == "text" else written  # `-o parsed.txt` is meant to hold a parse


def _trace(sources: Sequence[Source], reader: Reader, unit_parser: UnitParser, output: str) -> None:
    """Print the steps of each sentence. The parses are written only if there is an output file."""
    nlp = unit_parser.load()
    draw = nlp.tracer()

    def traced() -> Iterator[Document]:
        documents = read_sources(sources, reader)
        for document in nlp.pipe(documents, **unit_parser.request._asdict()):
            with atomic_output("-") as out:
                for sentence in document.sentences:
                    out.write(f"{neutralise(sentence.text)}\n{draw(sentence)}\n".encode())
            if not is_standard(output):
                yield document

    writing.write_file(traced(), output, unit_parser.encoder.format, unit_parser.encoder.options)


def _on_ray(
    address: str,
    output: str,
    sources: Sequence[Source],
    reader: Reader,
    unit_parser: UnitParser,
    settings: RunSettings,
    jobs: int | None,
    resume: bool,
) -> Summary:
    from arcspan.integrations.ray import connected
    from arcspan.jobs.cluster import check_empty, run_on_ray

    for source in sources:
        if source.text is not None or source.streamed or not reader.has_records(source):
            raise UsageError(
                f"--ray reads files of Parquet or JSON Lines, or other records, and "
                f"{source_name(source.name)} is not one; `arcspan convert` makes them"
            )
    check_empty(output, resume)
    with connected(address, jobs) as actors:
        return run_on_ray(output, sources, reader, unit_parser, settings, actors)
