"""What the API's page and the syntax's page say, against real answers."""

import html
import re

from arcspan.server.descriptions import ANSWERS

JSON = "application/json"


def described(value, schema, schemas):
    """Check that each field in a value is described, and yield the name of each type met."""
    if value is None:
        return
    schema = schema.get("anyOf", [schema])[0]
    if "$ref" in schema:
        yield (name := schema["$ref"].rpartition("/")[2])
        assert set(schemas[name]["required"]) <= set(value)
        for key, inner in value.items():
            field = schemas[name]["properties"][key]
            assert field["description"]
            yield from described(inner, field, schemas)
    elif isinstance(value, list):
        for item in value:
            yield from described(item, schema["items"], schemas)


def test_every_field_of_a_real_answer_is_described(client):
    api = client.get("/openapi.json").json()
    assert set(api["paths"]) == {"/parse", "/process", "/models", "/health"}
    schemas, met = api["components"]["schemas"], set()
    for response in (
        client.post("/parse", json={"text": "Maria can't visit Peru.", "enhanced": True}),
        client.post("/parse", json={"text": "Owls hunt.", "model": "en-greedy"}),
        client.post("/parse", json={}),
        client.get("/process", params={"data": "Owls hunt.", "tokenizer": ""}),
        client.get("/models"),
        client.get("/health"),
    ):
        operation = api["paths"][response.url.path][response.request.method.lower()]
        schema = operation["responses"][str(response.status_code)]["content"][JSON]["schema"]
        met.update(described(response.json(), schema, schemas))
    assert met == set(ANSWERS) - {"SavedEmptyNode"}
    for name, (_, meanings) in ANSWERS.items():
        assert set(meanings) == set(schemas[name]["properties"])


def test_each_example_gives_the_answer_that_is_shown(serving, models):
    for name, count in (("en-fast", 6), ("en-greedy", 4)):
        with serving({name: models[name]}) as client:
            operation = client.get("/openapi.json").json()["paths"]["/parse"]["post"]
            examples = operation["requestBody"]["content"][JSON]["examples"]
            assert len(examples) == count
            for title, example in examples.items():
                response = client.post("/parse", json=example["value"]).raise_for_status()
                kind = response.headers["content-type"].partition(";")[0]
                shown = operation["responses"]["200"]["content"][kind]["examples"][title]
                assert shown["value"] == (response.json() if kind == JSON else response.text)


def test_each_example_of_the_syntax_matches_in_the_sample_text(client):
    text = re.search("<textarea.*?>(.*?)<", client.get("/").text)[1]
    examples = re.findall('class="example".*?>(.*?)</a>', client.get("/syntax").text)
    assert len(examples) > 20
    for pattern in map(html.unescape, examples):
        answer = client.post("/draw", json={"text": text, "pattern": pattern}).json()
        assert answer["matches"], (pattern, answer["fault"])
