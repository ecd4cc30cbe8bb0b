"""Changes reach a watcher, whichever process or device made them."""

import json

import pytest

from mnemesh import InvalidInput
from mnemesh_storage import log
from tests.devices import pair
from tests.work import calls_of


def events(response):
    lines = (line.partition(": ")[2] for line in response.iter_lines() if line and not line.startswith(":"))
    return ((name, id, json.loads(data)) for name, id, data in zip(lines, lines, lines, strict=False))


def next_change(stream):
    return next((id, data["type"], data["memory"]["text"]) for name, id, data in stream if name == "change")


def test_the_stream_tells_of_another_process_and_resumes_where_it_left_off(node, api, agent):
    writer = node.device.open(agent, background=False)
    with api.stream("GET", "/watch") as response:
        stream = events(response)
        assert next(stream)[0] == "cursor"
        node.memory.add("another agent's")
        added = writer.add("first")
        cursor, *change = next_change(stream)
        assert change == ["added", "first"]
    writer.forget(added.id)
    with api.stream("GET", "/watch", headers={"Last-Event-ID": cursor}) as response:
        assert next_change(events(response))[1] == "forgotten"
    assert api.get("/watch?after=nonsense").status_code == 400


def test_revoking_a_token_ends_its_stream(node):
    token = node.token()
    with node.client(token).stream("GET", "/watch") as response:
        stream = events(response)
        next(stream)
        node.memory.revoke_token(token)
        node.memory.add("after the revocation")
        assert [name for name, _, _ in stream if name == "change"] == []


def test_each_kind_of_change_is_named_and_a_rehearsal_is_none(memory):
    changes = memory.watch(timeout=0)
    id = memory.add("Redis listens on 6379").id
    memory.recall("redis")
    memory.settle()
    memory.update(id, importance=0.9)
    memory.forget(id)
    memory.restore(id)
    assert [change.type for change in changes] == ["added", "updated", "forgotten", "restored"]


def test_an_erasure_tells_watchers_to_drop_what_they_hold(memory):
    changes = memory.watch(timeout=0)
    memory.erase(memory.add("zebraquartz").id)
    kept = memory.add("kept").id
    assert [(c.type, c.memory and c.memory.id) for c in changes] == [("reset", None), ("added", kept)]


def test_a_large_batch_arrives_whole_and_resuming_from_any_change_misses_nothing(memory):
    changes = memory.watch(timeout=0)
    ids = memory.add_many([f"note {n} {'x' * 400}" for n in range(1500)])
    seen = list(changes)
    assert [change.memory.id for change in seen] == ids
    for at in (0, 700, 1498):
        assert {change.memory.id for change in memory.watch(seen[at].cursor, timeout=0)} >= set(ids[at + 1 :])
    assert list(memory.watch(seen[-1].cursor, timeout=0)) == []
    with pytest.raises(InvalidInput, match="not a cursor"):
        list(memory.watch("yesterday", timeout=0))


def test_the_command_prints_what_another_device_writes(device):
    laptop, desktop = device("laptop").open(), device("desktop")
    with desktop.open() as joiner:
        pair(laptop, joiner)
    watcher = desktop.start("watch", "--json", stderr=-2)
    while "Watching" not in (line := watcher.stdout.readline()):
        assert line
    laptop.add("Đ from the laptop")
    assert json.loads(watcher.stdout.readline())["memory"]["text"] == "Đ from the laptop"


def test_a_timeout_that_is_no_number_is_refused(memory):
    with pytest.raises(InvalidInput, match="must be a number"):
        next(memory.watch(timeout=float("nan")))


def test_a_page_of_changes_reads_no_further_than_it_goes(device, monkeypatch):
    monkeypatch.setattr("mnemesh.sdk.changes._PAGE", 5)
    memory = device().open(background=False)
    cursor = memory.changes().cursor
    for n in range(20):
        memory.log(f"Event {n}")
    with calls_of(log, "Tip") as read:
        page = memory.changes(cursor)
    assert (len(page.changes), page.more, len(read)) == (5, True, 5)
