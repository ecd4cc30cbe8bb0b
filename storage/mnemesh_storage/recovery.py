"""Taking in a mesh's log from outside the mesh: from a backup, a copy of a store, or a remote."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from mnemesh_storage import governance, schema
from mnemesh_storage.control import ADD, parents_first
from mnemesh_storage.errors import NotAllowed, NotFound
from mnemesh_storage.keys import SECRET_BYTES, Identity, RandomBytes, Sealer
from mnemesh_storage.log import Standing
from mnemesh_storage.membership import Membership
from mnemesh_storage.meta import Meta
from mnemesh_storage.ring import Ring, open_name, seal_name
from mnemesh_storage.rows import chunks
from mnemesh_storage.segment import Segment
from mnemesh_storage.transaction import Transaction
from mnemesh_storage.view import Holder

_SEGMENTS_AT_ONCE = 64
# For each mesh that was copied from: its control entries, and the records that came from it.
_COPIED = "copied"


class Candidate(NamedTuple):
    id: bytes
    name: str
    role: str


def membership_of(mesh: bytes, entries: Iterable[bytes]) -> Membership:
    """From entries in any order, among which there may be repeats and junk."""
    admitted = Membership(mesh).admit(entry.raw for entry in parents_first(entries))
    if not admitted:
        raise NotFound("that holds nothing of this recovery phrase's mesh")
    return Membership(mesh, admitted)


def root_keys(root: Identity, membership: Membership, random: RandomBytes) -> dict[bytes, Sealer]:
    return Ring(root, random).keys(membership)


def members(root: Identity, entries: Iterable[bytes]) -> list[Candidate]:
    """The devices that this control log calls members. It may be hiding a later revocation."""
    membership = membership_of(root.id, entries)
    keys = root_keys(root, membership, bytes)
    return [Candidate(m.id, open_name(m, keys), m.role or "") for m in membership.active()]


def merge(txn: Transaction, entries: Iterable[bytes], segments: Iterable[Segment]) -> int:
    """Take in more of this device's own mesh. Returns how many segments were new."""
    txn.receive_control(_in_order(txn, entries))
    return _receive(txn, segments)


def rejoin(
    txn: Transaction,
    root: Identity,
    entries: Iterable[bytes],
    segments: Iterable[Segment],
    name: str,
    distrusted: Collection[bytes] = (),
) -> int:
    """Make this device an admin of the root's mesh, bringing its own memories; or merge, if it is a member.

    The `distrusted` are revoked, keeping what they wrote so far. Returns how many segments were new.
    """
    if txn.meta.mesh == root.id:
        if not txn.membership.is_active(txn.meta.device):
            raise NotAllowed("this device was revoked, which is permanent; recover into a new home")
        stored = merge(txn, entries, segments)
        for device in sorted({*distrusted} - {txn.meta.device}):
            governance.revoke(txn, device, root)
        txn.share_keys(root_keys(root, txn.membership, txn.holder.random).values(), root)
        return stored
    erased, random = txn.membership.erased, txn.holder.random
    with governance.moving(txn, root.id):
        txn.receive_control(_in_order(txn, entries))
        key = Sealer(random(SECRET_BYTES), random)
        _admit_this_device(txn, root, name, key)
        governance.erase(txn, sorted(erased - txn.membership.erased), root)
        stored = _receive(txn, segments)
        for device in sorted(distrusted):
            governance.cut_off(txn, device, root)
        txn.mint_key(root, key)
        txn.share_keys()
    return stored


def copy(
    txn: Transaction,
    mesh: bytes,
    keys: Iterable[Sealer],
    entries: Iterable[bytes],
    segments: Iterable[Segment],
) -> list[bytes]:
    """Write the ops that count in another mesh into this device's own, with their ids intact.

    That mesh's erasures reach only what this device first took from it: anyone can found a mesh, and erase
    any id there. Returns the records that it erased and that are still here.
    """
    txn.require_writer()
    name, entries = f"{_COPIED}/{mesh.hex()}", list(entries)
    known, taken = txn.local.get(name, ([], []))
    # An older backup must not bring back what a newer one has said is erased.
    source = membership_of(mesh, [*known, *entries])
    with schema.scratch() as connection:
        connection.execute("BEGIN")
        Meta(mesh, txn.meta.device).write(connection)
        other = Transaction(
            connection, Holder(Identity(txn.holder.random(SECRET_BYTES)), txn.holder.random, keys)
        )
        merge(other, entries, segments)
        for seqs in chunks(other.log.with_standing(Standing.COUNTED), _SEGMENTS_AT_ONCE):
            ops = [op for seq in seqs for op in other.ops_in(seq) if op.record not in source.erased]
            records = {op.record for op in ops}
            histories = txn.history(txn.rows.with_ids(records).values())
            held = {op.id for history in histories.values() for op in history}
            txn.append([op for op in ops if op.id not in held])
            taken += records - histories.keys()
    txn.local.put(name, ([entry.raw for entry in source.entries.values()], sorted({*taken})))
    if txn.membership.members[txn.meta.device].role == "admin":
        governance.erase(txn, sorted(source.erased.intersection(taken) - txn.membership.erased))
    return sorted(txn.rows.with_ids(source.erased))


def _admit_this_device(txn: Transaction, root: Identity, name: str, name_key: Sealer) -> None:
    governance.require_admin(txn, "recover", root)
    device = txn.holder.device
    txn.declare(ADD, device.public, "admin", *seal_name(name, device.public, name_key), author=root)
    member = txn.membership.members[device.id]
    txn.wrap_keys(
        [(key, member) for key in root_keys(root, txn.membership, txn.holder.random).values()], root
    )


def _in_order(txn: Transaction, entries: Iterable[bytes]) -> list[bytes]:
    known = (entry.raw for entry in txn.membership.entries.values())
    return [entry.raw for entry in membership_of(txn.meta.mesh, [*known, *entries]).entries.values()]


def _receive(txn: Transaction, segments: Iterable[Segment]) -> int:
    return sum(len(txn.receive(some).stored) for some in chunks(segments, _SEGMENTS_AT_ONCE))
