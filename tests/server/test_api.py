import asyncio
import json
import re
import socket
import threading
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from formats.samples import TEXT

import arcspan
from arcspan.server.app import MEDIUM
from arcspan.server.batching import Job, Worker
from arcspan.server.protocol import MOST_HEAD_BYTES


def written(document, format, folder):
    arcspan.write(document, folder / "out", format)
    return (folder / "out").read_text("utf-8")


def test_parse_gives_what_the_library_gives(client, models, tmp_path):
    document = models["en-fast"](TEXT)
    saved = json.loads(written(document, "jsonl", tmp_path))
    assert client.post("/parse", json={"text": TEXT}).json() == saved | {"model": "en-fast"}
    for format in ("conllu", "trees"):
        response = client.post("/parse", json={"text": TEXT, "format": format})
        assert response.headers["content-type"] == "text/plain; charset=utf-8"
        assert response.text == written(document, format, tmp_path)
    words = [["Owls", "hunt", "."]]
    split = client.post("/parse", json={"sentences": words, "model": "en-greedy"}).json()
    assert split["model"] == "en-greedy"
    assert [word["head"] for word in split["sentences"][0]["words"]] == [2, 0, 2]
    assert client.post("/parse", json={"text": " "}).json()["sentences"] == []


def test_enhanced_dependencies_and_entity_tags(client, models, tmp_path):
    text = "Maria wants to leave Rome."
    expected = models["en-fast"](text, enhanced=True)
    for format in "conllu", "iob2":
        arcspan.write(expected, path := tmp_path / f"a.{format}")
        body = {"text": text, "enhanced": True, "format": format}
        assert client.post("/parse", json=body).text == path.read_text()


def test_a_request_can_say_what_a_line_break_is(client):
    for mode, count in (("sentence", 2), ("space", 1)):
        body = {"text": "Owls hunt in the\nold barn.", "line_breaks": mode}
        assert len(client.post("/parse", json=body).json()["sentences"]) == count


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"Owls hunt.", "must be JSON"),
        (b"{}", "either"),
        (b'{"txt": "a"}', "unknown field"),
        (b'{"text": 3}', "$.text"),
        (b'{"text": "\\ud800"}', "must be JSON"),
        (b'{"text": "\xff"}', "must be JSON"),
        (b'{"sentences": [["a", " "]]}', "blank"),
        (b'{"text": "a", "model": "en-accurate"}', "choose from en-fast, en-greedy"),
        (b'{"text": "a", "model": "en-greedy", "format": "trees"}', "no constituency tree"),
        (b'{"text": "a", "model": "en-greedy", "format": "iob2"}', "finds no entities"),
    ],
)
def test_a_bad_request_gets_its_cause(client, body, cause):
    response = client.post("/parse", content=body)
    assert response.status_code == 400 and cause in response.json()["detail"]


def test_concurrent_clients_each_get_their_own_parse(client, models):
    texts = [f"Visitor {number} saw {number + 1} owls near the barn." for number in range(96)]
    with ThreadPoolExecutor(32) as pool:
        answers = pool.map(
            lambda x: client.post("/parse", json={"text": x, "format": "trees"}), texts
        )
        trees = [answer.text for answer in answers]
    assert trees == [f"{doc.sentences[0].constituency}\n" for doc in models["en-fast"].pipe(texts)]


class Held:
    """A parser that stops at a text that starts with "Wait", until it is released."""

    def __init__(self, parser):
        self.parser, self.batches = parser, []
        self.entered, self.released = threading.Event(), threading.Event()

    def pipe(self, documents, **options):
        documents = list(documents)
        self.batches.append([x.text.strip() for x in documents if not x.part])
        if documents[0].text.startswith("Wait"):
            self.entered.set()
            assert self.released.wait(120)
        return self.parser.pipe(documents, **options)


def test_jobs_that_wait_share_a_batch_but_not_their_faults(models):
    parser = Held(models["en-fast"])
    blank = arcspan.document.Sentence(arcspan.document.Columns.of([" "]))
    documents = [arcspan.Document(text, segmentation="none") for text in ("Wait", "a", "b", "c")]
    documents.append(arcspan.Document.from_sentences([blank]))
    jobs = [
        Job(parser, 1, [each].copy, lambda parsed: [next(parsed).text.encode()])
        for each in documents
    ]

    async def outcomes():
        worker, tasks = Worker("test"), []
        for job in jobs:
            tasks.append(asyncio.create_task(worker.run(job)))
            await asyncio.to_thread(parser.entered.wait, 120)
        tasks.pop(2).cancel()
        await asyncio.sleep(0)
        parser.released.set()
        worker.close()
        return await asyncio.gather(*tasks, return_exceptions=True)

    *answers, error = asyncio.run(outcomes())
    assert answers == [b"Wait", b"a", b"c"] and isinstance(error, arcspan.DataError)
    assert parser.batches[1] == ["a", "c", ""]


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    raise AssertionError("the condition never held")


def test_a_large_request_holds_up_nothing_and_a_full_queue_refuses(serving, models):
    parser, padding = Held(models["en-fast"]), " " * MEDIUM
    with serving({"held": parser}, most_requests=2) as client, ThreadPoolExecutor() as pool:

        def in_hand(count):
            until(lambda: client.get("/health").json()["requests"] == count)

        try:
            large = pool.submit(client.post, "/parse", json={"text": "Wait" + padding})
            assert parser.entered.wait(120)
            assert client.get("/health").json()["status"] == "ok"
            assert client.post("/parse", json={"text": "Owls hunt."}).status_code == 200
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as leaving:
                body = json.dumps({"text": "Left" + padding})
                head = f"POST /parse HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n"
                leaving.sendall((head + body).encode())
                in_hand(2)
                refused = client.get("/process", params={"data": ""})
                assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            in_hand(1)
        finally:
            parser.released.set()
        assert large.result().status_code == 200
        assert client.post("/parse", json={"text": "Last" + padding}).status_code == 200
    assert parser.batches == [["Wait"], ["Owls hunt."], ["Last"]]


def test_a_text_in_parts_gets_the_answer_of_the_whole(client, monkeypatch):
    text = "😀 The café didn't open.\n\nOwls hunt.\r\n\n" * 6
    ranges = {"data": text, "tagger": "", "parser": ""}
    requests = [
        ("/parse", {"json": {"text": text}}),
        ("/parse", {"json": {"text": text, "format": "conllu"}}),
        ("/parse", {"json": {"sentences": [["Owls", "hunt", "."]] * 9}}),
        ("/process", {"data": ranges | {"tokenizer": "ranges"}}),
        ("/process", {"data": ranges | {"tokenizer": "ranges;presegmented"}}),
        ("/process", {"data": ranges | {"input": "horizontal", "output": "vertical=paragraphs"}}),
    ]

    def answers():
        responses = [client.post(path, **sent).raise_for_status() for path, sent in requests]
        return [re.sub(r'"confidence":[\d.e-]+', "", response.text) for response in responses]

    whole = answers()
    monkeypatch.setattr("arcspan.formats.limits.PART_CHARACTERS", 50)
    for module in ("app", "batching"):
        monkeypatch.setattr(f"arcspan.server.{module}.SPOOL_BYTES", 100)
    assert answers() == whole


def test_a_running_request_stops_when_its_client_leaves(serving):
    entered, left, taken = threading.Event(), threading.Event(), []

    class Slow:
        def pipe(self, documents, **options):
            for document in documents:
                taken.append(document)
                entered.set()
                assert left.wait(120)
                yield arcspan.Document("")

    with serving({"slow": Slow()}) as client:
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as leaving:
            body = json.dumps({"text": "a " * MEDIUM, "format": "conllu"})
            head = f"POST /parse HTTP/1.1\r\nHost: a\r\nContent-Length: {len(body)}\r\n\r\n"
            leaving.sendall((head + body).encode())
            assert entered.wait(120)
        until(lambda: client.get("/health").json()["requests"] == 0)
        left.set()
        assert client.post("/parse", content=body).status_code == 200
    assert [document.part for document in taken[:3]] == [0, 0, 1]


def test_an_oversized_body_is_refused_before_it_has_all_come(serving, models):
    with serving(models, most_bytes=1000) as client:
        chunk = "Transfer-Encoding: chunked\r\n\r\n" + f"258\r\n{'a' * 600}\r\n" * 2
        for rest in ("Content-Length: 99999999999\r\n\r\n", chunk):
            with socket.create_connection(("127.0.0.1", client.base_url.port), 120) as sending:
                sending.sendall(f"POST /parse HTTP/1.1\r\nHost: a\r\n{rest}".encode())
                assert sending.makefile().readline().startswith("HTTP/1.1 413")
        assert client.get("/process", params={"data": "a" * 1001}).status_code == 413
        # This client reads nothing until it has sent everything.
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError) as caught:
            opener.open(str(client.base_url.join("/process")), b"a" * 20_000_000)
        assert caught.value.code == 413 and b"1,000 bytes" in caught.value.read()
        until(lambda: client.get("/health").json()["requests"] == 0)


def test_a_query_may_be_long_but_a_head_has_a_limit(client):
    def status(head):
        with socket.create_connection(("127.0.0.1", client.base_url.port), 120) as sending:
            sending.sendall(head.encode())
            return sending.makefile().readline().split()[1]

    query = f"tokenizer&data={'+' * 100_000}Hi"
    assert status(f"GET /process?{query} HTTP/1.1\r\nHost: a\r\n\r\n") == "200"
    for start in ("GET /process?data=", "GET /health HTTP/1.1\r\nHost: "):
        assert status(start.ljust(MOST_HEAD_BYTES + 1, "a")) == "400"
    post = "POST /process HTTP/1.1\r\nHost: a\r\n"
    form = "Content-Type: application/x-www-form-urlencoded\r\n\r\ntokenizer&data=Hi"
    assert status(f"{post}Content-Length: {'0' * 5000}17\r\n{form}") == "200"
    offer = "Connection: close, upgrade\r\nUpgrade: h2c\r\n"
    assert status(f"{post}{offer}Content-Length: 17\r\n{form}more") == "200"
    assert status("CONNECT a:1 HTTP/1.1\r\nHost: a\r\n\r\n") == status("Hi\r\n\r\n") == "400"


def test_an_offer_to_upgrade_is_ignored(client):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    for text in ("Owls hunt.", "Bats do too."):
        assert client.post("/parse", json={"text": text}, headers=offer).json()["text"] == text


def test_the_page_refuses_costly_work(client):
    def fault(pattern, text):
        return client.post("/draw", json={"text": text, "pattern": pattern}).json()["fault"]

    assert "too long" in fault("/^(a|aa)+b/", "a" * 80)
    assert "up to 500" in fault("NP|" * 200 + "S", "a")
    assert client.post("/draw", json={"text": "a" * 20_001}).status_code == 400
