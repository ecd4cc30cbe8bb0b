"""Signing keys, mesh keys, and sealing."""

import hmac
from collections.abc import Callable
from enum import Enum
from hashlib import blake2b, sha256

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, SealedBox
from nacl.signing import SigningKey, VerifyKey

from mnemesh_storage.errors import Damaged

RandomBytes = Callable[[int], bytes]

SECRET_BYTES = 32
PHRASE_BYTES = 16
SIGNATURE_BYTES = 64
NONCE_BYTES = 12


class Purpose(Enum):
    """Prefixed to whatever is signed, so that no signature serves a second purpose."""

    SEGMENT = b"mnemesh segment\0"
    CONTROL = b"mnemesh control\0"
    LISTENER = b"mnemesh listener\0"
    DIALLER = b"mnemesh dialler\0"
    JOIN = b"mnemesh join\0"
    REMOTE = b"mnemesh remote\0"


def id_of(key: bytes) -> bytes:
    """The id of a device (from its public key), a mesh (from its root's) or a mesh key."""
    return sha256(key).digest()[:16]


def derive(secret: bytes, use: str) -> bytes:
    return hmac.digest(secret, f"mnemesh {use}".encode(), "sha256")


def is_signed(public: bytes, purpose: Purpose, message: bytes, signature: bytes) -> bool:
    try:
        VerifyKey(public).verify(purpose.value + message, signature)
    except CryptoError:
        return False
    return True


def wrap(public: bytes, secret: bytes, random: RandomBytes) -> bytes:
    """A libsodium sealed box. It is put together here only so that its randomness can be passed in."""
    recipient = VerifyKey(public).to_curve25519_public_key()
    sender = PrivateKey(random(SECRET_BYTES))
    nonce = blake2b(bytes(sender.public_key) + bytes(recipient), digest_size=Box.NONCE_SIZE).digest()
    return bytes(sender.public_key) + Box(sender, recipient).encrypt(secret, nonce).ciphertext


def can_wrap_to(public: bytes) -> bool:
    try:
        VerifyKey(public).to_curve25519_public_key()
    except CryptoError:
        return False
    return True


class Identity:
    """The Ed25519 key of a device, or of a mesh's root."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret
        self._signing = SigningKey(derive(secret, "signing key"))
        self.public = bytes(self._signing.verify_key)
        self.id = id_of(self.public)

    @classmethod
    def root(cls, phrase_entropy: bytes) -> "Identity":
        """The root that a recovery phrase stands for. Its id is the mesh id."""
        return cls(derive(phrase_entropy, "root"))

    def sign(self, purpose: Purpose, message: bytes) -> bytes:
        return self._signing.sign(purpose.value + message).signature

    def unwrap(self, box: bytes) -> bytes | None:
        try:
            return SealedBox(self._signing.to_curve25519_private_key()).decrypt(box)
        except CryptoError:
            return None


class Sealer:
    """AES-256-GCM with a random nonce in front. `context` binds the bytes to their place."""

    def __init__(self, key: bytes, random: RandomBytes) -> None:
        self.key = key
        self.id = id_of(key)
        self._cipher = AESGCM(key)
        self._random = random

    def seal(self, plaintext: bytes | memoryview, context: bytes) -> bytes:
        nonce = self._random(NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plaintext, context)

    def open(self, sealed: bytes, context: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], context)
        except (InvalidTag, ValueError, TypeError):
            raise Damaged("sealed data is damaged; run `mnemesh verify`") from None
