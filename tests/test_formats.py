"""What format 1 stored must open in every release. Never write these fixtures again."""

import json
from pathlib import Path

import jsonschema
import msgspec
import pytest

from storywire import Tracker
from storywire.agents.roster import AGENTS
from storywire.records import public
from storywire.records.internal import Input
from storywire.records.schemas import asyncapi, json_schemas
from storywire.streams.checkpoints import Progress
from tests.news import SAMPLE

FIXTURES = Path(__file__).parent / "fixtures/format-1"
DOCUMENTED = Path(__file__).parents[1] / "docs/schemas"
RECORDS = [json.loads(line) for line in (FIXTURES / "records.jsonl").read_text().splitlines()]
TYPES = {
    "documents": public.Document,
    "assignments": public.Assignment,
    "events": public.Event,
    "stories": public.Story,
    "topics": public.Topic,
    "rejected": public.Rejection,
    "progress": Progress,
}


def holds(larger, smaller):
    """Later releases may add fields."""
    if isinstance(smaller, dict):
        return all(key in larger and holds(larger[key], value) for key, value in smaller.items())
    if isinstance(smaller, list):
        return len(larger) == len(smaller) and all(map(holds, larger, smaller))
    return larger == smaller


def test_a_trackers_snapshot_opens_whole_and_goes_on():
    tracker = Tracker.load(FIXTURES / "tracker.snapshot")
    stored = json.loads((FIXTURES / "tracker.json").read_text())
    assert holds(json.loads(msgspec.json.encode(tracker.stories())), stored["stories"])
    assert {name: tracker.story_of(name) for name in stored["assignments"]} == stored["assignments"]
    assert tracker.add(SAMPLE[0]) == []
    events = tracker.add(SAMPLE[0] | {"id": "a reprint"})
    assert events[0].sequence == stored["sequence"] + 1
    assert tracker.story_of("a reprint") == stored["assignments"][SAMPLE[0]["id"]]


@pytest.mark.parametrize("name", AGENTS)
def test_an_agents_snapshot_opens_and_takes_the_records_of_its_topic(name):
    stage = AGENTS[name].stage_type().load((FIXTURES / f"{name}.snapshot").read_bytes())
    values = [msgspec.json.encode(row["value"]) for row in RECORDS if row["topic"] == f"to {name}"]
    assert stage.process([AGENTS[name].decode(Input(None, value, 0.0)) for value in values])


@pytest.mark.parametrize(
    "row", [row for row in RECORDS if row["topic"] in TYPES], ids=lambda row: row["topic"]
)
def test_a_stored_record_opens_whole_and_fits_its_schema(row):
    value = row["value"]
    is_redirect = row["topic"] == "stories" and "merged_into" in value
    kind = public.Redirect if is_redirect else TYPES[row["topic"]]
    opened = msgspec.json.decode(json.dumps(value), type=kind)
    assert holds(json.loads(msgspec.json.encode(opened)), value)
    if schema := json_schemas().get(row["topic"]):
        jsonschema.validate(value, schema)
        assert not jsonschema.Draft7Validator(schema).is_valid(value | {"schema": "one"})


def test_the_article_schema_takes_what_the_product_takes():
    validator = jsonschema.Draft7Validator(json_schemas()["articles"])
    assert all(map(validator.is_valid, [*SAMPLE, {"headline": "A", "id": 7, "extra": []}]))
    assert not any(map(validator.is_valid, [{"id": "a"}, {"title": 5}]))


def test_the_documented_schemas_are_current():
    """If not: storywire schemas --out docs/schemas"""
    stored = {path.name: json.loads(path.read_text()) for path in DOCUMENTED.iterdir()}
    current = {f"{topic}.schema.json": schema for topic, schema in json_schemas().items()}
    assert stored == json.loads(json.dumps(current | {"asyncapi.json": asyncapi("storywire")}))
