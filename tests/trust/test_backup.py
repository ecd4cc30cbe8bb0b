"""A backup restores: on a new machine, while others write, and into a home that has memories of its own."""

import shutil
import stat

import pytest

from mnemesh import InvalidInput, Locked, Memory, NotAllowed
from tests.devices import converged, eventually, pair, texts
from tests.stores import segments
from tests.trust.homes import database, flipped, keys_of, readable, spoil, store_of

PASSPHRASE = "correct horse"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mesh.backup"


def saved(memory):
    memory.confirm_phrase(words := memory.recovery_phrase().words)
    return words


def test_all_that_was_acknowledged_before_a_backup_under_load_is_recovered(device, file):
    laptop = device()
    script = """
import itertools
from mnemesh import Memory
with Memory() as memory:
    for n in itertools.count():
        print(memory.add(f"zebra {n}").id, flush=True)
"""
    writer = laptop.spawn("-c", script)
    acknowledged = {writer.stdout.readline().strip() for _ in range(50)}
    written = device(MNEMESH_PASSPHRASE=PASSPHRASE).json("backup", file)
    assert writer.poll() is None
    writer.kill()
    assert b"zebra" not in file.read_bytes()
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    recovered = device("new", MNEMESH_PASSPHRASE=PASSPHRASE).json("recover", file)
    assert recovered["digest"] == written["digest"]
    assert recovered["device"] != laptop.json("status")["device"]
    assert acknowledged <= {record["id"] for record in device("new").json("list", "--limit", "0")}


def test_with_the_phrase_a_new_device_takes_the_dead_ones_place_in_the_mesh(device, file):
    phone = device("phone").open(network=True)
    with device().open() as laptop:
        words = saved(laptop)
        laptop.add("before the backup")
        pair(laptop, phone)
        laptop.rekey()
        eventually(lambda: laptop.devices()[1].addresses, "the phone's address")
        assert laptop.backup(file).opens_with == ["recovery phrase"]
    phone.add("after the backup")

    new = device("new")
    assert "--phrase" in new.fails("recover", file)
    assert new.json("recover", file, "--phrase", input=words.encode())["outcome"] == "rejoined"
    memory = new.open()
    memory.revoke("laptop", phrase=words)
    memory.sync("phone")
    converged(memory, phone)
    assert texts(memory.list()) == ["after the backup", "before the backup"]
    assert (memory.status().role, memory.recovery_phrase().words) == ("admin", None)


def test_a_phrase_that_was_never_saved_outlives_the_disk_in_the_backup(device, file):
    laptop, new = device().open(), device("new").open()
    laptop.backup(file, passphrase=PASSPHRASE)
    assert new.recover(file, passphrase=PASSPHRASE).outcome == "rejoined"
    assert new.recovery_phrase().words == laptop.recovery_phrase().words


def test_a_passphrase_alone_copies_the_memories_and_grants_no_membership(device, file):
    laptop, new = device().open(), device("new").open()
    words = saved(laptop)
    id = laptop.add("first").id
    laptop.update(id, text="second")
    laptop.backup(file, passphrase=PASSPHRASE)
    for _ in range(2):
        assert new.recover(file, passphrase=PASSPHRASE).outcome == "copied"
        assert len(segments(store_of(new))) == 1
    assert new.status().mesh != laptop.status().mesh
    assert new.status().digest == laptop.status().digest
    assert [version.text for version in new.history(id)] == ["first", "second"]

    new.erase(id)
    assert new.recover(file, phrase=words).outcome == "rejoined"
    assert new.list() == []


@pytest.fixture
def erased_between(device, tmp_path):
    """A memory's id, and backups from before and after it was erased."""
    laptop, files = device().open(), [tmp_path / "before", tmp_path / "after"]
    saved(laptop)
    id, _ = laptop.add_many(["zebraquartz", "kept"])
    laptop.export(tmp_path / "export.json")
    laptop.backup(files[0], passphrase=PASSPHRASE)
    laptop.erase(id)
    laptop.backup(files[1], passphrase=PASSPHRASE)
    return id, files


@pytest.mark.parametrize("order", [list, reversed])
def test_a_copy_obeys_the_erasures_of_its_source(device, erased_between, order):
    new = device("new").open()
    for file in order(erased_between[1]):
        assert new.recover(file, passphrase=PASSPHRASE).unerased == []
    assert texts(new.list()) == ["kept"]
    assert b"zebraquartz" not in readable(keys_of(store_of(new)), segments(store_of(new)))
    assert new.verify().ok


def test_another_mesh_cannot_erase_what_did_not_come_from_it(device, erased_between, tmp_path):
    new, (id, files) = device("new", MNEMESH_PASSPHRASE=PASSPHRASE), erased_between
    new.json("import", tmp_path / "export.json")
    new.json("recover", files[0])
    assert f"mnemesh erase {id}" in new.run("recover", files[1]).stderr
    assert new.json("get", id)["text"] == "zebraquartz"


def test_a_writer_is_told_what_a_copy_could_not_erase(device, erased_between):
    phone, (id, files) = device("phone").open(), erased_between
    pair(device("desk").open(), phone)
    assert [phone.recover(file, passphrase=PASSPHRASE).unerased for file in files] == [[], [id]]


def test_recovering_merges_and_undoes_nothing_that_happened_since(device, file):
    laptop = device().open()
    edited, forgotten, erased = (laptop.add(text).id for text in ("old", "forgotten", "zebraquartz"))
    laptop.backup(file, passphrase=PASSPHRASE)
    laptop.update(edited, text="new")
    laptop.forget(forgotten)
    laptop.erase(erased)
    laptop.add("since")
    digest = laptop.status().digest
    assert laptop.recover(file, passphrase=PASSPHRASE).outcome == "merged"
    assert laptop.status().digest == digest
    assert b"zebraquartz" not in readable(keys_of(store_of(laptop)), segments(store_of(laptop)))


@pytest.mark.parametrize("paired", [False, True])
def test_a_home_keeps_its_own_memories_and_its_own_members(device, file, paired):
    laptop, desk = device().open(), device("desk").open()
    laptop.add("from the backup")
    laptop.backup(file, passphrase=PASSPHRASE)
    desk.add("already here")
    if paired:
        pair(desk, phone := device("phone").open())
    assert desk.recover(file, passphrase=PASSPHRASE).outcome == ("copied" if paired else "rejoined")
    assert texts(desk.list()) == ["already here", "from the backup"]
    assert desk.verify().ok
    if paired:
        phone.sync()
        converged(desk, phone)


def test_writes_that_were_set_aside_stay_so_in_a_copy(device, file):
    laptop, thief, new = device().open(), device("thief").open(), device("new").open()
    saved(laptop)
    pair(laptop, thief)
    laptop.revoke("thief")
    thief.add("poison")
    with store_of(laptop).write() as txn:
        txn.receive(segments(store_of(thief)))
    laptop.backup(file, passphrase=PASSPHRASE)
    assert new.recover(file, passphrase=PASSPHRASE).memories == 0


@pytest.mark.parametrize("part", [".", "store", "store/mnemesh.db"])
def test_the_phrase_opens_any_copy_of_a_store_even_one_left_by_a_crash(device, tmp_path, part):
    laptop, copy = device(), tmp_path / "copy"
    words = laptop.json("phrase")["words"]
    script = "from mnemesh import Memory; m = Memory(); m.add('only in the WAL'); print(flush=True); input()"
    writer = laptop.spawn("-c", script, stdin=-1)
    writer.stdout.readline()
    shutil.copytree(laptop.home / "store", copy / "store")
    writer.kill()
    database(copy).write_bytes(flipped(database(copy).read_bytes(), 3))
    before = {path: path.read_bytes() for path in (copy / "store").iterdir()}
    new = device("new").open()
    new.recover(copy / part, phrase=words)
    assert texts(new.list()) == ["only in the WAL"]
    assert {path: path.read_bytes() for path in (copy / "store").iterdir()} == before


def test_a_backup_that_nothing_could_open_is_refused_on_every_member(device, file):
    laptop, phone = device().open(), device("phone").open()
    pair(laptop, phone)
    for memory in (laptop, phone):
        with pytest.raises(NotAllowed, match="nothing could open"):
            memory.backup(file)
    assert not file.exists()
    saved(laptop)
    phone.sync()
    assert phone.backup(file).opens_with == ["recovery phrase"]


def test_a_backup_replaces_only_an_earlier_backup(device, file):
    laptop = device()
    memory = laptop.open()
    for _ in range(2):
        memory.backup(file, passphrase=PASSPHRASE)
    key = (laptop.home / "device.key").read_bytes()
    for target in (laptop.home / "device.key", database(laptop.home), laptop.home, file / "below"):
        with pytest.raises(InvalidInput):
            memory.backup(target, passphrase=PASSPHRASE)
    assert (laptop.home / "device.key").read_bytes() == key


def test_a_backup_of_a_damaged_store_is_whole(device, file):
    laptop, new = device(), device("new").open()
    laptop.json("add", "only one copy")
    spoil(laptop.home, "segments", "bodies")
    laptop.open().backup(file, passphrase=PASSPHRASE)
    new.recover(file, passphrase=PASSPHRASE)
    assert texts(new.list()) == ["only one copy"]


def test_a_wrong_secret_or_a_damaged_file_changes_nothing(device, file):
    laptop, new = device().open(), device("new").open()
    words = laptop.recovery_phrase().words
    laptop.add_many([{"text": f"{n} " + "word " * 30_000} for n in range(6)])
    laptop.backup(file, passphrase=PASSPHRASE)
    new.add("mine")
    before, whole = new.status(), file.read_bytes()
    with pytest.raises(Locked, match="does not open"):
        new.recover(file, passphrase="wrong")
    with pytest.raises(Locked, match="another mesh"):
        new.recover(file, phrase=new.recovery_phrase().words)
    broken = {"not a mnemesh backup": b"{}", "cut short": whole[:-10], "damaged": flipped(whole, 400_000)}
    for fault, data in broken.items():
        file.write_bytes(data)
        with pytest.raises(InvalidInput, match=fault):
            new.recover(file, phrase=words)
    assert new.status() == before

    recovered = new.recover(file, phrase=words, partial=True)
    assert (recovered.skipped, recovered.memories) == (1, 5)


def test_a_device_keeps_the_name_it_was_given_when_it_rejoins(device, tmp_path):
    device().open().backup(tmp_path / "mesh.backup", passphrase="open sesame")
    Memory(tmp_path / "new", device_name="studio").close()
    with Memory(tmp_path / "new") as new:
        assert new.recover(tmp_path / "mesh.backup", passphrase="open sesame").outcome == "rejoined"
        assert new.status().name == "studio"
