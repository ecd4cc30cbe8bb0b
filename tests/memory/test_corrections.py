import pytest

from mnemesh import InvalidInput, NotAllowed, NotFound
from mnemesh.memory import clashes
from tests.devices import texts
from tests.memory.meshes import DAY, sync
from tests.work import calls_of


def test_add_reports_a_contradiction_and_drops_nothing(mem):
    mem.add_many([f"Service {n} is on {7000 + n}" for n in range(2000)])
    old = mem.add("Redis is on 6379")
    mem.add("Production DB is on 5432")
    assert mem.add("Staging DB is on 5433").conflicts == []
    assert mem.contradictions("Redis is on 6380") == [mem.get(old.id)]
    new = mem.add("Redis is on 6380")
    assert [other.id for other in new.conflicts] == [old.id]
    assert {hit.id for hit in mem.recall("redis")} == {old.id, new.id}


def test_only_what_is_stated_now_and_seen_together_can_conflict(mem, clock):
    mem.add("Redis is on 6379", project="shop")
    mem.named("other").add("Redis is on 6378")
    mem.add("Redis is on 6377", speaker="Ann", session="chat")
    mem.add("Redis is on 6376", tier="working")
    mem.forget(mem.add("Redis is on 6375").id)
    clock.skip(DAY)
    assert mem.add("Redis is on 6380", project="blog").conflicts == []
    assert texts(mem.add("Redis is on 6381", project="shop").conflicts) == ["Redis is on 6379"]


def test_a_fact_shows_once_however_often_and_wherever_it_is_added(both, clock):
    here, there = both
    ids = {here.add("The office is in Leeds").id for _ in range(500)}
    there.add("The office is in Leeds")
    clock.skip(DAY)
    again = here.add("The office is in Leeds", tags=["places"])
    sync(here, there)
    assert (ids, again.restated, again.rehearsals) == ({again.id}, True, 2)
    for mem in both:
        assert len(mem.list()) == len(mem.recall("office")) == len(mem.context("office").memories) == 1
        assert mem.conflicts() == []


def test_after_a_correction_the_old_value_is_only_in_the_history(both):
    here, there = both
    old = here.add("Ann lives in Paris", entities=["Ann", "Paris"], tags=["people"], pinned=True)
    there.add("Ann lives in Paris")
    here.share(old.id)
    sync(here, there)
    new = here.correct(old.id[:8], "Ann lives in Oslo")
    sync(here, there)
    assert (new.tags, new.pinned, new.shared_with, new.conflicts) == (["people"], True, ["*"], [])
    for mem in both:
        question = "Where does Ann live? Paris?"
        shown = mem.recall(question), mem.list(), mem.profile(), mem.context(question), mem.traverse("Ann")
        assert "paris" not in repr((shown, mem.entities(), mem.team_knowledge())).lower()
        assert list(dict.fromkeys(v.text for v in mem.history(new.id))) == [old.text, new.text]
    with pytest.raises(NotFound, match=new.id[:8]):
        there.get(old.id)
    there.forget(new.id)
    assert there.list() == []


def test_opposite_corrections_on_two_devices_leave_both_statements(both):
    here, there = both
    tea, coffee = here.add("Ann prefers tea"), here.add("Ann prefers coffee")
    sync(here, there)
    here.correct(tea.id, coffee.text)
    there.add(tea.text, replaces=[coffee.id])
    sync(here, there)
    assert texts(here.list()) == texts([tea, coffee])
    assert [conflict.kind for conflict in here.conflicts()] == ["contradiction"]


def test_a_contradiction_that_met_through_sync_is_listed_and_settled_everywhere(both):
    here, there = both
    for round, subject in enumerate(("Redis", "Grafana")):
        here.add_many([f"Unrelated note {round} {n}" for n in range(5)])
        lost, kept = here.add(f"{subject} is on 6379"), there.add(f"{subject} is on 6380")
        assert here.conflicts() == there.conflicts() == []
        sync(here, there)
        (conflict,) = here.conflicts()
        assert there.conflicts() == [conflict]
        assert [side.id for side in conflict.sides] == [lost.id, kept.id]
        here.resolve(conflict.id[:8], kept.id[:8])
        sync(here, there)
        assert there.conflicts() == []
        assert texts(there.recall(subject)) == [kept.text]
        assert there.get(lost.id, any_state=True).state == "forgotten"


@pytest.mark.parametrize("agents", [["default"], None])
def test_after_a_large_sync_only_the_smaller_side_is_compared(both, agents):
    here, there = both
    lead = here.named("lead")
    mine = [here.add("Redis is on 6379"), lead.share(lead.add("Grafana is on 3000").id, agents)]
    assert here.conflicts() == []
    there.add_many(["Redis is on 6380", "Grafana is on 3001", *(f"Note {n}" for n in range(200))])
    sync(here, there)
    with calls_of(clashes, "contradicted") as compared:
        assert {conflict.sides[0].id for conflict in here.conflicts()} == {record.id for record in mine}
    assert len(compared) <= 4


def test_keeping_both_is_remembered_on_every_device_and_by_a_restatement(both):
    here, there = both
    for mem in both:
        mem.add("Standup is at 9:30")
        mem.add("Standup is at 10:00")
    sync(here, there)
    (conflict,) = here.conflicts()
    assert there.conflicts() == [conflict]
    assert len(here.resolve(conflict.id, "both")) == 2
    sync(here, there)
    assert there.add("Standup is at 10:00").conflicts == there.conflicts() == here.conflicts() == []


def test_editing_a_side_ends_its_contradiction(mem):
    mem.add("Redis is on 6379")
    mem.update(mem.add("Redis is on 6380").id, text="Staging Redis is on 6380")
    assert mem.conflicts() == []


@pytest.mark.parametrize("kept", [0, 1])
def test_either_concurrent_edit_can_be_kept(both, kept):
    here, there = both
    id = here.add("Draft").id
    sync(here, there)
    here.update(id, text="Ours", metadata={"by": "us"}, time="2026-01-01", importance=0.9)
    there.update(id, text="Theirs", metadata={"by": "them"}, time="2026-02-02", source="mail")
    sync(here, there)
    (conflict,) = there.conflicts()
    side = conflict.sides[kept]
    assert (conflict.kind, texts(conflict.sides)) == ("edit", ["Ours", "Theirs"])
    with pytest.raises(InvalidInput, match="one value"):
        there.resolve(conflict.id, "both")
    there.resolve(conflict.id, side.id)
    sync(here, there)
    record = here.get(id)
    assert {"text": record.text, "metadata": record.metadata, "time": record.time} == side.fields
    assert (record.importance, record.source, here.conflicts()) == (0.9, "mail", [])


def test_two_corrections_of_one_memory_conflict_whatever_they_say(both):
    here, there = both
    id = here.add("The plan is undecided").id
    sync(here, there)
    here.correct(id, "Rewrite the importer")
    there.correct(id, "Buy a licence instead")
    sync(here, there)
    (conflict,) = here.conflicts()
    assert (conflict.kind, len(conflict.sides)) == ("correction", 2)


def test_opposite_resolutions_lose_neither_side(both):
    here, there = both
    here.add("Redis is on 6379")
    here.add("Redis is on 6380")
    sync(here, there)
    (conflict,) = here.conflicts()
    for mem, side in zip(both, conflict.sides, strict=True):
        mem.resolve(conflict.id, side.id)
    sync(here, there)
    assert here.conflicts() == there.conflicts() == [conflict]


def test_a_confined_agent_cannot_see_or_settle_anothers_conflicts(mem):
    stranger = mem.named("stranger", confined=True)
    shared = mem.share(mem.add("Redis is on 6379").id)
    mem.add("Redis is on 6380")
    assert stranger.conflicts() == []
    with pytest.raises(NotFound):
        stranger.resolve(mem.conflicts()[0].id, shared.id)
    own = stranger.add("Redis is on 6381")
    with pytest.raises(NotAllowed):
        stranger.resolve(stranger.conflicts()[0].id, own.id)


@pytest.mark.parametrize(
    "write",
    [
        lambda mem, id, secret: mem.add(f"Use {secret}"),
        lambda mem, id, secret: mem.add("Harmless", metadata={"env": [f"a\n{secret}"]}),
        lambda mem, id, secret: mem.add_many(["Harmless", {"text": secret}]),
        lambda mem, id, secret: mem.update(id, source=secret),
        lambda mem, id, secret: mem.correct(id, secret),
        lambda mem, id, secret: mem.set_slot("token", secret),
        lambda mem, id, secret: mem.add_fact("CI", "token", secret),
        lambda mem, id, secret: mem.add_triple("CI", "uses", secret),
        lambda mem, id, secret: mem.add_rule(secret),
        lambda mem, id, secret: mem.log(secret),
        lambda mem, id, secret: mem.record_run(secret),
        lambda mem, id, secret: mem.share(id, [secret]),
        lambda mem, id, secret: mem.link(id, id, secret),
        lambda mem, id, secret: mem.named("other").dispute(id, secret),
    ],
)
def test_every_write_refuses_a_secret_without_repeating_it(mem, write):
    id, secret = mem.add("Something").id, "ghp_" + "a1B2c3" * 6
    digest = mem.status().digest
    with pytest.raises(InvalidInput, match="GitHub token") as refusal:
        write(mem, id, secret)
    assert secret not in str(refusal.value)
    assert mem.status().digest == digest
    assert mem.add(secret, allow_secrets=True).text == secret
