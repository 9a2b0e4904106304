"""Schemathesis makes requests, valid and not, from the app's own OpenAPI description."""

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from lreap.server import api, audiences, catalogue, writes
from lreap.server.access import Access
from tests.films import USER, film_model
from tests.server.conftest import client_of

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
ROUTES = [route for each in (api, audiences, catalogue, writes) for route in each.router.routes]
OPERATIONS = [(method, route.path) for route in ROUTES for method in route.methods]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("contract")
    film_model().save(folder / "films.lreap")
    with client_of(folder / "films.lreap", Access(), str(folder / "live.db")) as client:
        yield client


@pytest.fixture(scope="module")
def schema(client):
    return schemathesis.openapi.from_dict(client.get("/openapi.json").json())


def with_known_ids(fields):
    """Random ids would stop every request at its 404."""
    if not isinstance(fields, dict):
        return fields
    known = {"user": USER, "item": "9", "items": ["9", "10"], "ratings": {"9": 5, "10": 1}}
    return {name: known.get(name, value) for name, value in fields.items()}


def check(client, case):
    sent = case.as_transport_kwargs(base_url=str(client.base_url))
    assume(len(str(httpx.QueryParams(sent["params"]))) < 60_000)  # httpx sends no longer URL
    response = client.request(
        sent["method"],
        sent["url"],
        params=sent["params"],
        json=sent.get("json"),
        content=sent.get("data"),
    )
    assert " --" not in response.json().get("detail", "")
    case.validate_response(response, checks=CHECKS)


@pytest.mark.parametrize(("method", "path"), OPERATIONS)
# Shrinking a failure would take many minutes.
@settings(
    max_examples=settings().max_examples // 2,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_every_answer_is_as_described_and_none_is_a_500(client, schema, method, path, data):
    kinds = map(schema[path][method].as_strategy, schemathesis.GenerationMode)
    case = data.draw(st.one_of(*kinds))
    check(client, case)
    if method in ("GET", "POST"):
        case.query, case.body = with_known_ids(case.query), with_known_ids(case.body)
        check(client, case)


def test_every_field_is_described(client):
    described = client.get("/openapi.json").json()
    fields = [
        (f"{owner}.{name}", field)
        for owner, schema in described["components"]["schemas"].items()
        for name, field in schema["properties"].items()
    ]
    for path, methods in described["paths"].items():
        for operation in methods.values():
            fields += [(f"{path}?{one['name']}", one) for one in operation.get("parameters", ())]
            assert ("security" in operation) != path.startswith("/health/")
    assert [name for name, field in fields if not field.get("description")] == []


def test_every_example_works_on_the_served_model(client):
    described = client.get("/openapi.json").json()
    for method, path in OPERATIONS:
        if body := described["paths"][path][method.lower()].get("requestBody"):
            name = body["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            (example,) = described["components"]["schemas"][name]["examples"]
            answer = client.request(method, path, json=example).raise_for_status().json()
            assert "skipped" not in answer
