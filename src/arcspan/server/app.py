"""The routes."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import StreamingResponse

import arcspan
from arcspan.document import ArcspanError
from arcspan.server import openapi, page, parsing, udpipe
from arcspan.server.forms import read_fields
from arcspan.server.gate import Gate, Load, Stopping, error_response
from arcspan.server.lanes import HELD_BYTES, Job, Lane
from arcspan.server.models import Models

# Each size of request has a thread, so that none waits for one that is very much larger.
SMALL, MEDIUM = 10_000, 200_000
_FILES = {
    "/": "index.html",
    "/docs": "docs.html",
    **{f"/static/{name}": name for name in ("page.js", "docs.js", "elements.js", "style.css")},
}
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_OWN_ASSETS = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'"}
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*"}  # as UDPipe's server sends


def create_app(models: Models, most_bytes: int, most_requests: int) -> FastAPI:
    load = Load(most_bytes, most_requests)
    lanes: dict[str, Lane] = {}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        lanes.update({name: Lane(name) for name in ("small", "medium", "large", "page")})
        with suppress(asyncio.CancelledError):  # by a second Ctrl-C
            yield
        for lane in lanes.values():
            lane.close()

    app = FastAPI(
        title="arcspan",
        version=arcspan.__version__,
        description="Dependency and constituency trees from raw text.",
        docs_url=None,  # FastAPI's own pages load their scripts from another site
        redoc_url=None,
        lifespan=lifespan,
    )
    app.add_middleware(Gate, load=load)
    app.add_middleware(Stopping)

    async def answer(request: Request, read: Callable[[bytes], Job], lane: str = "") -> Response:
        body = request.scope["body"]
        small = len(body) + len(request.scope["query_string"]) <= SMALL
        try:
            job = read(body) if small else await asyncio.to_thread(read, body)
            size = job.characters
            lane = lane or ("small" if size <= SMALL else "medium" if size <= MEDIUM else "large")
            lanes[lane].submit(job)
            result = asyncio.wrap_future(job.result)
            if lane != "small" and not await _while_wanted(result, request, job):
                return Response(status_code=499)
            return _response(await result, job.media_type)
        except ArcspanError as error:
            return error_response(request.scope["path"], 400, str(error))
        except OSError as error:
            cause = f"the server has nowhere to keep so long an answer: {error.strerror}"
            return error_response(request.scope["path"], 503, cause)

    @app.post("/parse", openapi_extra=openapi.PARSE)
    async def parse(request: Request) -> Response:
        """Parse raw text, or sentences of words, into both trees."""
        return await answer(request, lambda body: parsing.parse(body, models))

    @app.get("/process", openapi_extra=openapi.PROCESS_GET, operation_id="process_query")
    @app.post("/process", openapi_extra=openapi.PROCESS_POST, operation_id="process_form")
    async def process(request: Request) -> Response:
        """UDPipe's REST protocol. A stage is on when its field is present, even if empty."""
        query, kind = request.scope["query_string"], request.headers.get("content-type", "")
        response = await answer(
            request, lambda body: udpipe.process(read_fields(query, kind, bytes(body)), models)
        )
        response.headers.update(_ANY_ORIGIN)
        return response

    @app.post("/models", include_in_schema=False)
    @app.get("/models")
    async def list_models(response: Response) -> dict[str, Any]:
        """The models that this server has, as UDPipe lists them."""
        response.headers.update(_ANY_ORIGIN)
        return {"models": dict.fromkeys(models, udpipe.STAGES), "default_model": next(iter(models))}

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answers at once, whatever is being parsed. `requests` counts those in hand."""
        return {"status": "ok", "models": list(models), "requests": load.requests}

    @app.post("/draw", include_in_schema=False)
    async def draw(request: Request) -> Response:
        return await answer(request, lambda body: page.draw(body, models), "page")

    async def file(request: Request) -> Response:
        path = Path(__file__).parent / "static" / _FILES[request.scope["path"]]
        return Response(path.read_bytes(), 200, _OWN_ASSETS, _MEDIA_TYPES[path.suffix])

    for route in _FILES:
        app.add_route(route, file, include_in_schema=False)

    inferred = app.openapi

    def described() -> dict[str, Any]:
        return inferred() | {"components": {"schemas": openapi.SCHEMAS}}

    app.openapi = described  # type: ignore[method-assign]
    return app


async def _while_wanted(result: asyncio.Future[IO[bytes]], request: Request, job: Job) -> bool:
    """Wait for the result. False if the client leaves first, which stops the job."""
    left: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([result, left], return_when=asyncio.FIRST_COMPLETED)
    finally:
        left.cancel()
        if result.cancel():
            job.abandon()
    return job.wanted


def _response(answer: IO[bytes], media_type: str) -> Response:
    def pieces() -> Iterator[bytes]:
        with answer:
            answer.seek(0)
            while piece := answer.read(HELD_BYTES):
                yield piece

    if (size := answer.tell()) <= HELD_BYTES:
        return Response(b"".join(pieces()), media_type=media_type)
    return StreamingResponse(pieces(), 200, {"Content-Length": str(size)}, media_type)
