"""A join is indexed by a second process, which the join does not depend on."""

import sys

import pytest

from mnemesh.engine.follower import followed
from mnemesh.engine.indexing import ROWS_WORTH_A_SNAPSHOT, Indexing
from tests.devices import texts

NOTES = [f"Shelf {n} holds glaze" for n in range(ROWS_WORTH_A_SNAPSHOT)]


def test_what_is_written_while_followed_needs_no_indexing_here(device, monkeypatch, tmp_path):
    (tmp_path / "msgpack.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    memory = device().open(background=False, embedder="none")
    engine = memory._context.engine
    with followed(engine.store, None), engine.change("default") as changes:
        for note in NOTES:
            changes.create({"text": note})
    monkeypatch.delattr(Indexing, "_index_rows")
    assert memory.recall("shelf 731", rehearse=False)[0].text == NOTES[731]


@pytest.mark.parametrize("program", ["/nowhere/python", "false"])
def test_a_follower_that_fails_loses_nothing(device, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    memory = device().open(background=False, embedder="none")
    with followed(memory._context.engine.store, None):
        memory.add_many(NOTES)
    assert texts(memory.list()) == sorted(NOTES)
