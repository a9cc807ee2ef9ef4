"""The routes, and how a request goes to a worker thread and its answer comes back."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi_offline import FastAPIOffline
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

import arcspan
from arcspan.document import ArcspanError
from arcspan.server import openapi, page, udpipe
from arcspan.server.batching import SPOOL_BYTES, Answer, Job, Worker
from arcspan.server.limits import ANY_ORIGIN, Admission, Capacity, RefuseOnShutdown, error_response
from arcspan.server.parse import Models, parse

# Limits in characters. Each class of size has a worker, so that a small request never waits for
# a much larger one.
SMALL, MEDIUM = 10_000, 200_000
_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}
_FILES = {"/": "index.html", "/docs": "docs.html", "/syntax": "syntax.html"} | {
    f"/static/{path.name}": path.name
    for path in _STATIC.iterdir()
    if path.suffix in (".js", ".css")
}
_OWN_ASSETS = {"Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'"}


def create_app(models: Models, most_bytes: int, most_requests: int) -> ASGIApp:
    capacity = Capacity(most_bytes, most_requests)
    workers: dict[str, Worker] = {}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        workers.update({name: Worker(name) for name in ("small", "medium", "large", "page")})
        with suppress(asyncio.CancelledError):  # a second Ctrl-C cancels the wait
            yield
        for worker in workers.values():
            worker.close()

    app = FastAPIOffline(
        title="arcspan",
        version=arcspan.__version__,
        description="Dependency and constituency trees from raw text.",
        servers=[{"url": ".", "description": "this server"}],  # also behind a proxy's prefix
        static_url="/swagger",
        docs_url=None,  # its page has an inline script, which `_OWN_ASSETS` forbids
        redoc_url=None,
        lifespan=lifespan,
    )

    async def answer(request: Request, read: Callable[[bytes], Job], kind: str = "") -> Response:
        body = request.scope["body"]
        small = len(body) + len(request.scope["query_string"]) <= SMALL
        try:
            job = read(body) if small else await asyncio.to_thread(read, body)
            size = job.characters
            kind = kind or ("small" if size <= SMALL else "medium" if size <= MEDIUM else "large")
            running = workers[kind].run(job)
            result = await (running if kind == "small" else _while_connected(running, request))
            return (
                Response(status_code=499) if result is None else _response(result, job.media_type)
            )
        except ArcspanError as error:
            return error_response(request.scope["path"], 400, str(error))
        except OSError as error:
            cause = f"the server has nowhere to keep so long an answer: {error.strerror}"
            return error_response(request.scope["path"], 503, cause)

    @app.post("/parse", name="parse")
    async def parse_text(request: Request) -> Response:
        """Parse raw text, or sentences of words, into both trees."""
        return await answer(request, lambda body: parse(body, models))

    @app.get("/process", operation_id="process_query")
    @app.post("/process", operation_id="process_form")
    async def process(request: Request) -> Response:
        """UDPipe's REST protocol. A stage is on when its field is present, even if empty."""
        query, content_type = request.scope["query_string"], request.headers.get("content-type", "")
        response = await answer(
            request,
            lambda body: udpipe.process(
                udpipe.read_request(query, content_type, bytes(body)), models
            ),
        )
        response.headers.update(ANY_ORIGIN)
        return response

    @app.post("/models", include_in_schema=False)
    @app.get("/models")
    async def list_models(response: Response) -> dict[str, Any]:
        """The models that this server has, as UDPipe lists them."""
        response.headers.update(ANY_ORIGIN)
        return {"models": dict.fromkeys(models, udpipe.STAGES), "default_model": next(iter(models))}

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> dict[str, Any]:
        """Answers at once, whatever is being parsed. `requests` counts the open requests."""
        return {"status": "ok", "models": list(models), "requests": capacity.requests}

    @app.post("/draw", include_in_schema=False)
    async def draw(request: Request) -> Response:
        return await answer(request, lambda body: page.draw(body, models), "page")

    @cache
    def description() -> dict[str, Any]:
        return openapi.describe(app.openapi(), models)

    async def schema(_: Request) -> Response:
        return JSONResponse(await asyncio.to_thread(description))

    # FastAPI's own route for the schema would parse the examples on the event loop.
    app.routes.insert(0, Route("/openapi.json", schema))

    async def file(request: Request) -> Response:
        path = _STATIC / _FILES[request.scope["path"]]
        return Response(path.read_bytes(), 200, _OWN_ASSETS, _MEDIA_TYPES[path.suffix])

    for route in _FILES:
        app.add_route(route, file, include_in_schema=False)

    parsing = {
        ("POST", "/parse"): parse_text,
        ("GET", "/process"): process,
        ("POST", "/process"): process,
    }

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        """FastAPI's layers take about as long as parsing a sentence, so these routes skip them."""
        if scope["type"] == "http" and (endpoint := parsing.get((scope["method"], scope["path"]))):
            response = await endpoint(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await app(scope, receive, send)

    return RefuseOnShutdown(Admission(dispatch, capacity))


async def _while_connected(running: Awaitable[Answer], request: Request) -> Answer | None:
    """Wait for a job. If the client disconnects first, stop the job and return None."""
    result = asyncio.ensure_future(running)
    left: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([result, left], return_when=asyncio.FIRST_COMPLETED)
        return result.result() if result.done() else None
    finally:
        left.cancel()
        result.cancel()


def _response(answer: Answer, media_type: str) -> Response:
    if isinstance(answer, bytes):
        return Response(answer, media_type=media_type)

    def chunks() -> Iterator[bytes]:
        with answer:
            answer.seek(0)
            while chunk := answer.read(SPOOL_BYTES):
                yield chunk

    return StreamingResponse(chunks(), 200, {"Content-Length": str(answer.tell())}, media_type)
