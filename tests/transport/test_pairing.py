"""Devices pair and sync over real TLS WebSockets on loopback."""

import socket
import time
from contextlib import suppress
from dataclasses import replace

import pytest

from mnemesh import InvalidInput, MnemeshError, NotAllowed
from mnemesh_transport.invite import Invite
from tests.devices import converged, eventually, pair, texts, wiretap


def test_invite_serves_until_it_is_redeemed_and_both_sides_keep_their_memories(device):
    laptop, desktop = device(), device("desktop")
    laptop.json("add", "from the laptop")
    id = desktop.json("add", "from the desktop")["id"]
    desktop.json("update", id, "--text", "edited on the desktop")
    history = desktop.json("history", id)

    invite = laptop.start("invite")
    assert desktop.json("join", invite.stdout.readline().strip())["in_sync"]
    assert invite.wait(60) == 0

    for each in (laptop, desktop):
        assert sorted(r["text"] for r in each.json("list")) == ["edited on the desktop", "from the laptop"]
        assert each.json("history", id) == history
    assert laptop.json("status")["digest"] == desktop.json("status")["digest"]
    (peer,) = desktop.json("status")["peers"]
    assert (peer["name"], peer["in_sync"], bool(peer["last_seen"])) == ("laptop", True, True)
    assert "nobody answered" in desktop.fails("sync")


def test_nodes_push_other_processes_writes_and_reconnect_after_a_kill(device):
    laptop, desktop = device(), device("desktop")
    node = laptop.serve()
    desktop.json("join", laptop.run("invite").stdout)
    desktop.serve()
    here, there = laptop.open(), desktop.open()
    here.add("pushed")
    eventually(lambda: texts(there.list()) == ["pushed"])

    node.kill()
    node.wait()
    here.add("written apart on the laptop")
    there.add("written apart on the desktop")
    assert not there.status().peers[0].in_sync
    laptop.serve()
    converged(here, there)
    assert len(here.list()) == 3
    eventually(lambda: here.status().peers[0].in_sync and there.status().peers[0].in_sync)


def test_two_joiners_sync_without_their_inviter_although_one_has_not_heard_of_the_other(device):
    a, b, c = (device(name).open() for name in "abc")
    pair(a, b)
    b.close()
    b = device("b").open(network=True)
    eventually(lambda: a.status().peers[0].addresses and b.devices()[0].addresses)
    b.close()
    pair(a, c)
    a.add("from a")
    c.sync("a")
    a.close()

    b = device("b").open(network=True)
    eventually(lambda: suppressed(c.sync))
    assert texts(b.list()) == ["from a"]


def suppressed(action):
    with suppress(MnemeshError):
        return action()


def test_a_capture_of_the_connection_holds_no_memory_text(device):
    laptop, desktop = device().open(), device("desktop").open()
    laptop.add_many([{"text": f"zebraquartz {n}", "tags": ["zebratag"]} for n in range(100)])
    desktop.add("zebraquartz brought along")
    invite = Invite.parse(laptop.invite().code)
    with wiretap(invite.addresses[0]) as (address, captured):
        desktop.join(replace(invite, addresses=[address]).code())
    assert len(desktop.list()) == len(laptop.list()) == 101
    assert len(captured) > 10_000
    for secret in (b"zebra", b"laptop", b"desktop", b"Segments", invite.mesh):
        assert secret not in captured


def test_a_joiner_is_handed_vectors_and_recalls_by_meaning(device, with_model):
    laptop, desktop = device().open(), device("desktop").open(background=False)
    laptop.add_many([{"text": "I am allergic to penicillin"}, {"text": "We deploy on Thursdays"}])
    laptop.settle()
    pair(laptop, desktop)
    assert desktop.status().unembedded == 0
    assert desktop.recall("which antibiotics are dangerous for me?")[0].text == "I am allergic to penicillin"


def test_an_invite_works_once_and_a_refused_device_is_unchanged(device):
    laptop, desktop, late = (device(name).open() for name in ("laptop", "desktop", "late"))
    late.add("mine")
    before, code = late.status(), laptop.invite().code
    desktop.join(f" '{code[:50]}\n{code[50:].upper()}' ")
    with pytest.raises(MnemeshError, match="already been used"):
        late.join(code)
    assert late.status() == before
    assert len(laptop.devices()) == 2


def test_an_expired_garbled_or_forged_invite_is_refused(device):
    laptop, desktop = device().open(), device("desktop").open()
    good, brief = laptop.invite().code, laptop.invite(expires_in=2)
    for garbled in (good[:-4], good[:40] + ("a" if good[40] != "a" else "b") + good[41:], "hello"):
        with pytest.raises(InvalidInput, match="invite"):
            desktop.join(garbled)
    with pytest.raises(MnemeshError, match="not known"):
        desktop.join(replace(Invite.parse(good), secret=bytes(16)).code())
    eventually(lambda: time.time() > brief.expires.timestamp())
    with pytest.raises(MnemeshError, match="expired"):
        desktop.join(brief.code)
    assert len(laptop.devices()) == len(desktop.devices()) == 1


def test_a_device_that_shares_a_mesh_refuses_to_join_another(device):
    a, b, other = (device(name).open() for name in ("a", "b", "other"))
    pair(a, b)
    with pytest.raises(NotAllowed, match="already shares a mesh"):
        b.join(other.invite().code)
    assert len(other.devices()) == 1


def test_serve_takes_the_network_from_another_process_and_gives_it_back(device):
    laptop, desktop = device(), device("desktop").open()
    standby = laptop.open()
    pair(standby, desktop)
    node = laptop.serve()
    assert standby._background.node.transport is None
    node.terminate()
    assert node.wait() == 0
    standby.add("after serve ended")
    eventually(lambda: suppressed(desktop.sync))
    assert texts(desktop.list()) == ["after serve ended"]


def test_serve_names_an_address_that_it_cannot_listen_on(device):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"cannot listen on {address}" in device(MNEMESH_LISTEN=address).fails("serve")


def test_sync_counts_what_went_each_way_with_a_device(device):
    laptop, desktop = device(), device("desktop")
    laptop.serve()
    desktop.json("join", laptop.run("invite").stdout)
    for home, text in ((laptop, "one"), (desktop, "two"), (desktop, "three")):
        home.json("add", text)
    for moved in ((1, 2), (0, 0)):
        assert [(peer["received"], peer["sent"]) for peer in desktop.json("sync")] == [moved]
