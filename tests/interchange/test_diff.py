"""Differences between files, agents and points in time."""

from contextlib import suppress
from datetime import UTC, datetime
from html.parser import HTMLParser
from itertools import permutations
from random import Random

import pytest

from mnemesh import InvalidInput, NotFound
from mnemesh.interchange.reports import Edge, Upload
from tests.interchange.samples import SAMPLES, expectations
from tests.memory.meshes import Clock, agents_on, sync
from tests.work import records_read

OLD, NEW = SAMPLES / "mnemo/older-snapshot-coder.json", SAMPLES / "mnemo/dump-coder.json"


def summary(diff):
    changed = sorted((change.after.text, *change.fields) for change in diff.changed)
    return [r.text for r in diff.added], [r.text for r in diff.removed], changed


def test_two_dumps_differ_by_their_edits_overwrites_and_retractions(memory):
    diff = memory.diff(OLD, NEW)
    assert [record.text for record in diff.removed] == [
        "Temporary demo login is walrus-demo, remove after the fair"
    ]
    assert sorted(change.fields["text"][1] for change in diff.changed) == [
        "CI runs on Forgejo Actions with a 30 minute timeout",
        "Redis cache listens on port 6380",
        "Staging lives in region eu-west-1",
    ]
    assert (diff.added, diff.unchanged, memory.status().memories) == ([], 16, 0)


@pytest.mark.parametrize("name", expectations())
def test_a_file_does_not_differ_from_its_import(memory, name):
    report = memory.import_file(SAMPLES / name)
    diff = memory.diff(SAMPLES / name, "now")
    assert (summary(diff), diff.unchanged) == (([], [], []), report.added)


@pytest.mark.parametrize("name", ["a.json", "a.csv", "a.md", "a.parquet", "a.mnemo.json"])
def test_an_export_differs_from_now_by_what_happened_since(memory, tmp_path, name):
    memory.import_file(SAMPLES / "mnemosyne/export.json")
    edited, forgotten = memory.add_many(["Port 6379", "Temporary"])
    memory.export(tmp_path / name)
    memory.update(edited, text="Port 6380")
    memory.forget(forgotten)
    memory.add("New")
    assert summary(memory.diff(tmp_path / name)) == (["New"], ["Temporary"], [("Port 6380", "text")])


def test_a_point_in_time_is_replayed_from_history(memory):
    edited, forgotten, _ = memory.add_many(["Port 6379", "Temporary", "Same"])
    then = datetime.now(UTC).isoformat()
    memory.update(edited, text="Port 6380", importance=0.9)
    memory.forget(forgotten)
    memory.add("New")
    expected = (["New"], ["Temporary"], [("Port 6380", "text", "importance")])
    assert summary(memory.diff(then)) == summary(memory.diff(f"default@{then}", "default")) == expected
    assert len(memory.diff("7d", then).added) == 3


def test_a_diff_of_two_times_reads_only_what_bears_on_the_changes(memory):
    ids = memory.add_many([f"Note {n}" for n in range(300)])
    then = datetime.now(UTC).isoformat()
    memory.update(ids[7], text="Edited")
    assert memory.count() == 300
    with records_read() as read:
        diff = memory.diff(then)
    assert (summary(diff), diff.unchanged) == (([], [], [("Edited", "text")]), 299)
    assert len(read) < 10


@pytest.mark.parametrize("seed", range(4))
def test_reading_only_the_changes_gives_the_same_diff_as_reading_all(seed, monkeypatch):
    chance, clock = Random(seed), Clock()
    both, times = agents_on(2, clock), []
    for step in range(80):
        mem = chance.choice(both).named(chance.choice(["default", "other"]))
        ids = [record.id for record in mem.list()] or [mem.add("Start").id]
        text, id, to = f"Ann saw {chance.randrange(12)}", chance.choice(ids), chance.choice(ids)
        name, *arguments = chance.choice(
            [
                *[("add", text)] * 3,
                ("add_many", [{"text": text, "speaker": chance.choice("ab")}]),
                ("update", id),
                ("correct", id, text),
                ("forget", id),
                ("link", id, to),
                ("set_slot", "key", text),
                ("consolidate",),
            ]
        )
        with suppress(InvalidInput):
            getattr(mem, name)(*arguments, **({"text": text} if name == "update" else {}))
        if step % 8 == 7:
            sync(*both)
            times.append(clock.now().isoformat())
    for before, after in permutations([*times[-6:], "now"], 2):
        for agent in ("", "other@"):
            diffs = []
            for reads in (0, 10**9):
                monkeypatch.setattr("mnemesh.interchange.diff.sides._READS_TO_NARROW", reads)
                diffs.append(both[0].diff(agent + before, agent + after))
            assert diffs[0] == diffs[1]


def test_a_correction_is_a_change(memory):
    old = memory.add("Port 6379")
    then = datetime.now(UTC).isoformat()
    memory.correct(old.id, "Port 6380")
    assert summary(memory.diff(then)) == ([], [], [("Port 6380", "text")])


def test_two_agents_differ_by_what_only_one_knows(device):
    home = device()
    home.open("ada@work").add_many([{"text": "Both", "tags": ["x"]}, "Same", "Only Ada"])
    memory = home.open("bob")
    memory.add_many(["Both", "Same", "Only Bob"])
    assert summary(memory.diff("ada@work", "agent:bob")) == (["Only Bob"], ["Only Ada"], [("Both", "tags")])
    with pytest.raises(NotFound, match=r"'typo\.json' is not a file, an agent, or a time"):
        memory.diff("typo.json")


def test_a_remote_caller_cannot_name_a_file(memory):
    with pytest.raises(NotFound):
        memory.compare(str(OLD))


def relation(target):
    return Upload(
        "graph", f'{{"type": "relation", "from": "Heron", "to": "{target}", "relationType": "uses"}}'
    )


def test_a_limit_shortens_the_lists_but_not_the_counts(memory):
    diff = memory.compare("now", Upload.of("a.json", OLD.read_bytes()), limit=2)
    assert (len(diff.added), diff.counts) == (2, {"added": 20, "removed": 0, "changed": 0})


def test_the_report_draws_the_graphs_changes_and_keeps_text_as_text(memory):
    memory.import_upload(relation("Kafka"))
    diff = memory.compare("now", relation("<script src=//x.example></script>"), html=True)
    assert Edge("Heron", "uses", "Kafka", "removed") in diff.graph
    elements = []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            elements.append((tag, dict(attributes)))

    Page().feed(diff.html)
    assert sorted(attributes["class"] for tag, attributes in elements if tag == "path") == [
        "added",
        "removed",
    ]
    assert not [tag for tag, attributes in elements if tag == "script" or {"src", "href"} & attributes.keys()]


def test_unrelated_notes_under_one_attribute_are_not_versions_of_each_other(memory, file):
    def dump(name, *values):
        return file(name, {"agent": "cook", "facts": [{"id": value, "value": value} for value in values]})

    diff = memory.diff(dump("a.json", "Oven", "Locker"), dump("b.json", "Oven", "Butter"))
    assert summary(diff) == (["Butter"], ["Locker"], [])
