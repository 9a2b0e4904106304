"""The `request` of a list: all that crediting an event needs, so that serving writes nothing."""

import base64
import hashlib
import hmac
import random
import struct
import time
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from lreap.server.live.changes import Credit
from lreap.server.live.hashes import Key

VARIANTS = CHAMPION, CHALLENGER = "champion", "challenger"
# A token has a checksum of the item at each of this many places.
MOST_PLACES = 100
_SIGNATURE_BYTES = 12
# The marks, the share, the model's version, fit and time, and the list's id and time.
_HEAD = struct.Struct("<Bf10sIqI")
_IS_CHALLENGER, _IS_FALLBACK, _IS_FOR_ANYONE, _IS_CUT = 1, 2, 4, 8


class Origin(NamedTuple):
    """Where a list comes from. `share` is the challenger's, or 0 outside a test."""

    variant: str
    share: float
    model: str
    model_time: float


class Tokens:
    """Only a server with the same store can sign or read them."""

    def __init__(self, identity: str) -> None:
        self._key = Key(identity)
        self._signer = hashlib.blake2b(
            digest_size=_SIGNATURE_BYTES, key=identity.encode(), person=b"request"
        )

    def issued(self, origin: Origin, user: str | None, items: Sequence[str], fallback: bool) -> str:
        marks = (
            _IS_CHALLENGER * (origin.variant == CHALLENGER)
            | _IS_FALLBACK * fallback
            | _IS_FOR_ANYONE * (user is None)
            | _IS_CUT * (len(items) > MOST_PLACES)
        )
        model = bytes.fromhex(origin.model), int(min(max(origin.model_time, 0), time.time()))
        head = _HEAD.pack(marks, origin.share, *model, random.getrandbits(63), int(time.time()))
        body = head + _checksums(items[:MOST_PLACES])
        return base64.urlsafe_b64encode(self._signature(body, user) + body).decode().rstrip("=")

    def credit(self, token: str, user: str, item: str) -> Credit | None:
        """None, unless this store's server gave that user a list with that item."""
        try:
            signed = base64.urlsafe_b64decode(token + "==")
        except ValueError:
            return None
        signature, body = signed[:_SIGNATURE_BYTES], signed[_SIGNATURE_BYTES:]
        if len(body) < _HEAD.size:
            return None
        marks, share, model, model_time, list_id, list_time = _HEAD.unpack_from(body)
        owner = None if marks & _IS_FOR_ANYONE else user
        if not hmac.compare_digest(signature, self._signature(body, owner)):
            return None
        checksums = [body[at : at + 4] for at in range(_HEAD.size, len(body), 4)]
        own = _checksums([item])
        place = checksums.index(own) + 1 if own in checksums else None
        if place is None and not marks & _IS_CUT:
            return None
        return Credit(
            variant=CHALLENGER if marks & _IS_CHALLENGER else CHAMPION,
            share=round(share, 6),
            model=model.hex(),
            model_time=model_time,
            list_id=list_id,
            list_time=list_time,
            place=place,
            fallback=int(bool(marks & _IS_FALLBACK)),
            unit_key=self._key.of_id(user),
        )

    def _signature(self, body: bytes, user: str | None) -> bytes:
        signer = self._signer.copy()
        signer.update(len(body).to_bytes(4) + body + (user or "").encode())
        return signer.digest()


def _checksums(items: Sequence[str]) -> bytes:
    return struct.pack(f"<{len(items)}I", *map(zlib.crc32, map(str.encode, items)))
