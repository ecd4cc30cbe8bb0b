import pytest

from mnemesh import InvalidInput, NotAllowed, NotFound
from tests.devices import texts
from tests.memory.meshes import DAY, sync


def test_an_agent_sees_its_own_and_what_is_shared(both):
    coder, reviewer, tester = both[0].named("coder"), both[1].named("reviewer"), both[1].named("tester")
    private, direct, team = coder.add_many(["Private plan", "Direct plan", "Team plan"])
    coder.share(direct, ["reviewer"])
    coder.share(team)
    sync(*both)
    assert texts(reviewer.recall("plan")) == ["Direct plan", "Team plan"]
    assert texts(reviewer.shared_with_me()) == ["Direct plan"]
    assert (
        texts(tester.list())
        == texts(tester.team_knowledge())
        == texts(tester.profile().team)
        == ["Team plan"]
    )
    assert private in [hit.id for hit in tester.recall("plan", all_agents=True)]
    with pytest.raises(InvalidInput, match="whole team"):
        coder.unshare(team, ["tester"])
    with pytest.raises(InvalidInput, match="empty"):
        coder.share(private, [])
    coder.unshare(team)
    coder.unshare(direct, ["reviewer"])
    sync(*both)
    assert reviewer.list() == []


def test_verdicts_of_several_agents_merge_and_can_change(both):
    coder, reviewer, tester = both[0].named("coder"), both[0].named("reviewer", True), both[1].named("tester")
    id = coder.share(coder.add("The cache is safe to drop").id).id
    sync(*both)
    reviewer.confirm(id)
    tester.dispute(id, "Sessions live in it")
    sync(*both)
    assert coder.get(id).marks == ["confirmed:reviewer", "disputed:tester"]
    assert "disputed by tester] The cache" in coder.context("cache").text
    assert texts(coder.shared_with_me()) == ["Sessions live in it"]
    assert tester.confirm(id).marks == ["confirmed:reviewer", "confirmed:tester"]
    with pytest.raises(InvalidInput, match="own"):
        coder.confirm(id)


def test_a_confined_agent_cannot_change_or_find_what_is_anothers(mem):
    guest = mem.named("guest", confined=True)
    hidden = mem.log("Hidden cause")
    shared = mem.share(mem.correct(mem.log("Hidden draft", caused_by=[hidden.id]).id, "Shown").id).id
    for change in (guest.pin, guest.promote, guest.reinforce, guest.share, guest.unshare, guest.forget):
        with pytest.raises(NotAllowed):
            change(shared)
    for call in (lambda: guest.correct(shared, "x"), lambda: guest.remove_agent("default")):
        with pytest.raises(NotAllowed):
            call()
    for look in (guest.touch, guest.confirm, guest.retention, guest.audit, guest.traverse):
        with pytest.raises(NotFound):
            look(hidden.id)
    seen = guest.why(shared), guest.history(shared), guest.audit(), guest.audit(shared), guest.profile()
    assert "Hidden" not in repr(seen)
    assert (guest.agents(), guest.retentions([hidden.id])) == ([], {})


def past_shown(guest, id, moments):
    return repr([guest.history(id), guest.audit(), guest.audit(id), *(guest.list(as_of=t) for t in moments)])


@pytest.mark.parametrize("agents", [None, ["guest"]])
def test_a_guest_sees_only_the_wordings_that_were_shared(mem, clock, agents):
    id, moments = mem.add("Hidden draft", tags=["Hidden"]).id, []
    for step in (
        lambda: mem.share(id, ["someone else"]),
        lambda: mem.update(id, text="First", tags=[]),
        lambda: mem.share(id, agents),
        lambda: mem.update(id, text="Second"),
        lambda: mem.unshare(id),
        lambda: mem.update(id, text="Hidden again"),
        lambda: mem.update(id, text="Third"),
        lambda: mem.share(id, agents),
    ):
        step()
        moments.append(clock.now())
    guest = mem.named("guest", confined=True)
    assert [version.text for version in guest.history(id)] == ["First", "Second", "Third"]
    assert [entry.text for entry in guest.audit()] == ["Third", "Second", "First"]
    assert guest.get(id, as_of=moments[2]).text == "First"
    assert "Hidden" not in past_shown(guest, id, moments)
    assert guest.recall("hidden draft", as_of=moments[0]) == []
    assert len(mem.named("default", confined=True).history(id)) == 9


def test_a_slow_clock_does_not_share_an_earlier_wording(mem, clock):
    id = mem.add("Hidden draft").id
    clock.skip(2 * DAY)
    mem.update(id, text="Shown")
    clock.skip(-DAY)
    mem.share(id)
    shown = past_shown(mem.named("guest", confined=True), id, [clock.now()])
    assert "Shown" in shown
    assert "Hidden" not in shown


def test_an_edit_that_lost_before_the_sharing_stays_hidden(both, clock):
    here, there = both
    id = here.add("Hidden draft").id
    sync(*both)
    there.update(id, text="Hidden loser")
    here.update(id, text="Shown")
    sync(*both)
    here.share(id)
    guest = here.named("guest", confined=True)
    assert "Hidden" not in past_shown(guest, id, [clock.now()]) + repr(guest.conflicts())
    assert "Hidden loser" in repr(here.conflicts())


def test_a_slow_clock_does_not_share_what_was_written_after_unsharing(mem, clock):
    id = mem.share(mem.add("Shown").id).id
    clock.skip(2 * DAY)
    mem.unshare(id)
    clock.skip(-DAY)
    mem.update(id, text="Hidden", tags=["Hidden"])
    moment = clock.now()
    clock.skip(2 * DAY)
    mem.share(mem.update(id, text="Shown again", tags=[]).id)
    shown = past_shown(mem.named("guest", confined=True), id, [moment])
    assert "Shown again" in shown
    assert "Hidden" not in shown


def test_an_edit_by_a_device_that_took_the_memory_for_private_stays_hidden(both, clock):
    here, there = both
    id = here.add("Draft").id
    sync(*both)
    here.share(id)
    there.update(id, text="Hidden loser")
    moment = clock.now()
    here.update(id, text="Shown")
    sync(*both)
    guest = here.named("guest", confined=True)
    assert [version.text for version in guest.history(id)] == ["Draft", "Shown"]
    assert "Hidden" not in past_shown(guest, id, [moment])


def test_agents_are_listed_created_and_removed(mem):
    mem.add("Mine", tags=["a"])
    mem.create_agent("scout", role="finds papers")
    theirs = mem.named("scout").add("Theirs")
    assert [(a.name, a.memories, a.tags) for a in mem.agents()] == [
        ("default", 1, {"a": 1}),
        ("scout", 2, {}),
    ]
    assert mem.remove_agent("scout", dry_run=True).count == mem.remove_agent("scout").count == 2
    assert [agent.name for agent in mem.agents()] == ["default"]
    assert mem.restore(theirs.id).agent == "scout"
    with pytest.raises(NotFound, match="scuot"):
        mem.remove_agent("scuot")


def test_a_project_sees_its_own_and_the_general_memories(mem):
    mem.add_many([{"text": f"Lint with {project}", "project": project} for project in ("app", "site", None)])
    assert texts(mem.recall("lint", project="app")) == ["Lint with None", "Lint with app"]
    assert len(mem.recall("lint")) == 3
    assert "in site] Lint with site" in mem.context("lint").text


@pytest.mark.parametrize(("agents", "forgotten"), [(None, False), (["guest"], False), (None, True)])
def test_unsharing_a_correction_also_closes_what_it_corrected(mem, agents, forgotten):
    guest, old = mem.named("guest", confined=True), mem.share(mem.add("The gate code is 1234").id, ["guest"])
    new = mem.correct(old.id, "The gate code is 4321")
    assert "1234" in repr(guest.history(old.id))
    mem.unshare((mem.forget(new.id) if forgotten else new).id, agents)
    for id in (old.id, new.id):
        with pytest.raises(NotFound):
            guest.history(id)
