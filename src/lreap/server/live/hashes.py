"""Keyed hashes, which are all that a store keeps of what was erased, and the way back to ids."""

import hashlib
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from lreap.arrays import Array
from lreap.data.vocabulary import Vocabulary
from lreap.server.live.changes import ERASING, Change


class Key:
    """A store's own. Its hashes match those of no other store, and of no table made in advance."""

    def __init__(self, identity: str) -> None:
        # Copying a keyed hash is quicker than keying a new one.
        self._of_ids = hashlib.blake2b(digest_size=8, key=identity.encode())
        self._of_digests = hashlib.blake2b(digest_size=16, key=identity.encode())

    def of_id(self, name: str | None) -> int | None:
        if name is None:
            return None
        hashed = self._of_ids.copy()
        hashed.update(name.encode())
        return int.from_bytes(hashed.digest(), signed=True)

    def of_digest(self, digest: bytes | None) -> bytes | None:
        if digest is None:
            return None
        hashed = self._of_digests.copy()
        hashed.update(digest)
        return hashed.digest()

    def sealed(self, change: Change) -> Change:
        """The change as it is stored. An erasure loses its ids, and a merge its source's."""
        change = change._replace(
            digest=self.of_digest(change.digest),
            user_key=self.of_id(change.user),
            item_key=self.of_id(change.item),
        )
        if change.kind in ERASING:
            return change._replace(user=None, item=None, id=None)
        return change._replace(item=None) if change.kind == "merge" else change


class Names:
    """Gives edits their ids back, from those of a model's data and of the merges read so far."""

    def __init__(self, key: Key, users: Vocabulary, items: Vocabulary) -> None:
        self._users = _Ids(key, users)
        self._items = _Ids(key, items)

    def restored(self, changes: Iterable[Change]) -> list[Change]:
        """The changes, without the edits for which the model has nothing."""
        kept = []
        for change in changes:
            if change.kind == "merge":
                if (source := self._users.named(change.item_key)) is None:
                    continue
                self._users.met[change.user_key] = change.user
                change = change._replace(item=source)
            elif change.kind in ERASING:
                user = self._users.named(change.user_key)
                item = self._items.named(change.item_key)
                if user is None or (item is None and change.kind != "forget"):
                    continue
                change = change._replace(user=user, item=item)
            kept.append(change)
        return kept


class _Ids:
    def __init__(self, key: Key, ids: Vocabulary) -> None:
        self.met: dict[int | None, str | None] = {}
        self._key = key
        self._ids = ids

    def named(self, hashed: int | None) -> str | None:
        if hashed is None or hashed in self.met:
            return self.met.get(hashed)
        hashes, order = self._sorted
        at = hashes.searchsorted(hashed)
        return self._ids.names[order[at]] if at < len(hashes) and hashes[at] == hashed else None

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        hashes = np.fromiter(map(self._key.of_id, self._ids), np.int64, len(self._ids))
        order = hashes.argsort()
        return hashes[order], order
