"""The part of the digest that an index has seen, by which it notices a row that damage hid from it."""

from array import array
from collections.abc import Iterable
from hashlib import sha256

from mnemesh_storage.errors import Damaged
from mnemesh_storage.meta import Meta
from mnemesh_storage.rows import Row

_BYTES = 4
_MODULUS = 1 << 8 * _BYTES


class Tally:
    """The digest is a sum, so its low bytes are the sum of each row's."""

    def __init__(self, dumped: bytes | memoryview = bytes(_BYTES)) -> None:
        self._shares = array("I", bytes(dumped))
        """By slot. No row has slot 0, which holds the sum."""

    def count(self, rows: Iterable[Row]) -> None:
        shares, total = self._shares, self._shares[0]
        for slot, record, packed, _ in rows:
            if slot >= len(shares):
                shares.frombytes(bytes(_BYTES * (slot + 1 - len(shares))))
            share = int.from_bytes(sha256(record + packed).digest()[-_BYTES:])
            total, shares[slot] = total + share - shares[slot], share
        shares[0] = total % _MODULUS

    def require_all(self, meta: Meta) -> None:
        if self._shares[0] != int.from_bytes(meta.digest[-_BYTES:]):
            raise Damaged("the store lacks rows; run `mnemesh verify`")

    def dump(self) -> bytes:
        return self._shares.tobytes()
