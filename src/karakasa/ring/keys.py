"""The two kinds of SSH key that a ring can hold, and the link that each adds to a chain."""

import base64
import hashlib
import secrets
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, TypeAlias

from karakasa.ring import group
from karakasa.ring.group import BASE, Point

if TYPE_CHECKING:
    from gmpy2 import mpz

MIN_RSA_BITS = 2048
MAX_RSA_BITS = 16384
MAX_EXPONENT_BITS = 64


class UnusableKeyError(Exception):
    """Why a key cannot be in a ring, worded to follow the key's name."""


@dataclass(frozen=True)
class Ed25519Key:
    """Its link is Schnorr's. A response is `width` bytes, from `least` up to below `bound`."""

    point: Point
    kind: ClassVar[bytes] = b"ssh-ed25519"
    width: ClassVar[int] = group.WIDTH
    least: ClassVar[int] = 0
    bound: ClassVar[int] = group.ORDER

    @cached_property
    def blob(self) -> bytes:
        """The key in SSH's wire format."""
        return _join_strings(self.kind, self.point)

    def link(self, challenge: bytes, response: int) -> bytes:
        """The commitment s·G + c·P."""
        return group.combine((response, BASE), (int.from_bytes(challenge, "little"), self.point))


@dataclass(frozen=True)
class RsaKey:
    """Its link is the trapdoor permutation. A response is below `bound`, the modulus."""

    exponent: int
    bound: int
    kind: ClassVar[bytes] = b"ssh-rsa"
    least: ClassVar[int] = 1  # a response of 0 would answer every challenge

    def __post_init__(self) -> None:
        bits = self.bound.bit_length()
        if not MIN_RSA_BITS <= bits <= MAX_RSA_BITS:
            raise UnusableKeyError(
                f"is a {bits}-bit RSA key, and {MIN_RSA_BITS} to {MAX_RSA_BITS} bits are needed"
            )
        # With an exponent of 1, or an even modulus, anyone could close the chain.
        if not (self.bound & self.exponent & 1 and 1 < self.exponent < 1 << MAX_EXPONENT_BITS):
            raise UnusableKeyError("is an RSA key with an unsound exponent or modulus")

    @property
    def width(self) -> int:
        return (self.bound.bit_length() + 7) // 8

    @cached_property
    def blob(self) -> bytes:
        """The key in SSH's wire format, with the shortest encoding of each number."""
        numbers = (n.to_bytes(n.bit_length() // 8 + 1) for n in (self.exponent, self.bound))
        return _join_strings(self.kind, *numbers)

    def link(self, challenge: bytes, response: int) -> bytes:
        """The commitment sᵉ · spread(c) mod n.

        Joining arcs needs that nobody can answer two challenges with one commitment. With a
        product, two answers give an RSA root of spread(c) / spread(c′). With a sum they give none.
        """
        commitment = self.permute(response) * self.spread(challenge) % self.bound
        return int(commitment).to_bytes(self.width, "little")

    def permute(self, value: int) -> "mpz":
        import gmpy2

        # Unlike `powmod`, this form releases the GIL.
        return gmpy2.powmod_base_list([value], self.exponent, self.bound)[0]

    def spread(self, challenge: bytes) -> int:
        """A hash of the challenge that covers the whole range of the modulus evenly."""
        return int.from_bytes(hashlib.shake_256(challenge).digest(self.width + 16), "little")


PublicKey: TypeAlias = Ed25519Key | RsaKey


@dataclass(frozen=True, repr=False)
class PrivateKey:
    """`secret` is the logarithm of an ed25519 point, or the private exponent of an RSA key."""

    public: PublicKey
    secret: int

    def commit(self, nonce: int) -> bytes:
        """The commitment that starts a chain, for a nonce from `random_response`."""
        if isinstance(self.public, Ed25519Key):
            return group.multiply(nonce, BASE)
        return nonce.to_bytes(self.public.width, "little")

    def respond(self, nonce: int, challenge: bytes) -> int:
        """The one response with which `public.link` gives `commit(nonce)`."""
        key = self.public
        if isinstance(key, Ed25519Key):
            return (nonce - int.from_bytes(challenge, "little") * self.secret) % group.ORDER
        import gmpy2

        # (y·bᵉ)ᵈ / b = yᵈ, and the private exponent never meets a value that others can know.
        blind = random_response(key)
        blinded = gmpy2.divm(nonce * key.permute(blind), key.spread(challenge), key.bound)
        root = gmpy2.powmod_sec(blinded, self.secret, key.bound)
        return int(gmpy2.divm(root, blind, key.bound))


def random_response(key: PublicKey) -> int:
    """Uniform over everything that a verifier accepts as this key's response."""
    return key.least + secrets.randbelow(key.bound - key.least)


def from_blob(kind: bytes, blob: bytes) -> PublicKey:
    """A key from SSH's wire format. An ed25519 point is checked later, when it is multiplied.

    `cryptography` is not used here, because it reads a hardware key as an ordinary one.
    """
    name = kind.decode(errors="replace")
    if b"-cert-" in kind:
        raise UnusableKeyError(f"is a certificate ({name}), not a key")
    if kind.startswith(b"sk-"):
        raise UnusableKeyError(f"is a hardware key ({name}), which cannot make ring signatures")
    if kind not in (Ed25519Key.kind, RsaKey.kind):
        raise UnusableKeyError(f"is of type {name}, and only ed25519 and RSA keys can be used")
    match _split_strings(blob):
        case [Ed25519Key.kind, point] if kind == Ed25519Key.kind and len(point) == group.WIDTH:
            return Ed25519Key(point)
        case [RsaKey.kind, exponent, modulus] if kind == RsaKey.kind:
            return RsaKey(int.from_bytes(exponent), int.from_bytes(modulus))
    raise UnusableKeyError("is damaged")


def fingerprint(key: PublicKey) -> str:
    """As `ssh-keygen -l` prints it."""
    return "SHA256:" + base64.b64encode(hashlib.sha256(key.blob).digest()).decode().rstrip("=")


def _join_strings(*strings: bytes) -> bytes:
    return b"".join([len(string).to_bytes(4) + string for string in strings])


def _split_strings(blob: bytes) -> list[bytes]:
    """Up to three length-prefixed strings that fill `blob` exactly, or else none."""
    strings: list[bytes] = []
    end = 0
    while end < len(blob) and len(strings) < 3:
        start = end + 4
        end = start + int.from_bytes(blob[end:start])
        strings.append(blob[start:end])
    return strings if end == len(blob) else []
