import pytest

from mnemesh import NotFound
from mnemesh.recall.catalogue import Catalogue
from tests.devices import texts
from tests.memory.meshes import DAY, sync
from tests.work import calls_of, records_read


def test_get_list_and_recall_show_each_earlier_state(mem, clock):
    port, lunch = mem.add("Redis listens on 6379", tags=["old"]), mem.add("Lunch is at noon")
    steps = [
        lambda: mem.update(port.id, text="Valkey listens on 6380", tags=["new"]),
        lambda: mem.touch(lunch.id),
        lambda: mem.forget(lunch.id),
        lambda: mem.restore(lunch.id),
        lambda: mem.correct(port.id, "Dragonfly listens on 6381"),
        lambda: mem.add("Kafka listens on 9092", time="2020-01-01"),
    ]
    states = []
    for step in steps:
        states.append((clock.now(), mem.list(), texts(mem.recall("listens", rehearse=False))))
        clock.skip(DAY)
        step()
    digest = mem.status().digest
    for then, records, hits in states:
        assert mem.list(as_of=then) == [mem.get(record.id, as_of=then) for record in records] == records
        assert texts(mem.recall("listens", as_of=then)) == hits
    first = states[0][0]
    assert (
        texts(mem.recall("redis", as_of=first)) == texts(mem.list(tags=["old"], as_of=first)) == [port.text]
    )
    assert mem.recall("redis") == mem.list(as_of="2021-01-01") == []
    with pytest.raises(NotFound):
        mem.get(port.id, as_of="2021-01-01")
    mem.engine.flush()
    assert mem.status().digest == digest


def test_an_old_text_is_found_by_its_meaning(with_model, device):
    mem = device().open()
    old = mem.add("Ann drives a Volvo")
    mem.update(old.id, text="The invoice was paid")
    assert texts(mem.recall("Which car does she own?", as_of=old.created)) == [old.text]


def test_unsharing_closes_the_past_too(mem, clock):
    id = mem.share(mem.add("Salaries").id).id
    then = clock.now()
    mem.unshare(id)
    assert mem.named("guest", confined=True).list(as_of=then) == []


def test_the_audit_names_the_device_and_agent_of_each_change(both, clock):
    here, there = both
    id = here.add("Draft").id
    sync(here, there)
    middle = clock.now()
    there.named("editor").update(id, text="Final", importance=0.9)
    sync(here, there)
    here.forget(id)
    ours, theirs = here.status().device, there.status().device
    assert [(e.device, e.agent, e.change, e.fields, e.text) for e in here.audit()] == [
        (ours, "default", "forgotten", [], "Final"),
        (theirs, "editor", "edited", ["text", "importance"], "Final"),
        (ours, "default", "created", [], "Draft"),
    ]
    assert here.audit(by="editor") == here.audit(id, device=theirs[:8]) == here.audit(since=middle)[1:]


def test_a_page_of_the_audit_is_the_start_of_all_of_it(mem):
    ids = mem.add_many([f"Note {n}" for n in range(1500)])
    for id in ids[:900:100]:
        mem.pin(id)
    everything = mem.audit(limit=0)
    assert len(everything) == 1509
    assert all(mem.audit(limit=limit) == everything[:limit] for limit in (5, 600))


def test_listing_the_past_files_again_only_what_was_changed_since(mem, clock):
    edited, same = mem.add_many(["Port 6379", "Same"])
    then = clock.now()
    mem.add_many([f"Note {n}" for n in range(300)])
    mem.update(edited, text="Port 6380")
    assert mem.count() == 302
    with calls_of(Catalogue, "_describe") as filed:
        assert [record.id for record in mem.list(as_of=then)] == [same, edited]
    assert len(filed) == 1
    assert mem.count() == 302


def test_an_audit_opens_only_the_memories_that_may_match(mem, clock):
    first = mem.add("First").id
    then = clock.now()
    ids = mem.add_many([f"Note {n}" for n in range(300)])
    mem.named("editor").update(ids[7], text="Edited")
    assert mem.count() == 301
    with records_read() as read:
        assert [entry.memory for entry in mem.audit(until=then) + mem.audit(by="editor")] == [first, ids[7]]
    assert len(read) <= 3


def test_an_edit_from_the_future_does_not_hide_the_correction_of_it(mem, clock):
    id = mem.add("Port 1").id
    clock.skip(3650 * DAY)
    mem.update(id, text="Port 2")
    clock.skip(-3649 * DAY)
    before = clock.now()
    mem.update(id, text="Port 3")
    assert [mem.get(id, as_of=moment).text for moment in (before, clock.now())] == ["Port 1", "Port 3"]
