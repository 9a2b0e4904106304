"""Models whose users are kept apart, in a folder of histories."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import safetensors.numpy

from lreap.data.log import outline_of
from lreap.data.vocabulary import Vocabulary
from lreap.errors import LreapError
from lreap.io.histories.folder import Folder, Manifest
from lreap.io.histories.lookup import StoredUsers
from lreap.io.histories.writing import write_log
from lreap.recommender.fitted import Apart, Fitted
from lreap.recommender.siblings import forget_in_siblings, stored_manifest, tidy, write_attributes
from lreap.recommender.user_table import UserTable
from lreap.storage import PathLike, StoredArrays
from lreap.training.algorithm import Algorithm


def folder_for(
    algorithm: Algorithm,
    location: PathLike | Folder,
    checkpoint: PathLike | None,
    has_cluster: bool,
) -> Folder:
    """The folder for a new fit, made if need be. One that came from here is ready as it is."""
    if isinstance(location, Folder):
        return location
    if checkpoint is not None and has_cluster:
        raise LreapError(
            "A checkpoint holds every user's weights, which --histories keeps on the cluster. "
            "Leave out --checkpoint."
        )
    if not algorithm.sharded:
        raise LreapError(
            f"Only LREAP and its presets keep their histories in a folder, and {algorithm.name} "
            "does not. Fit it without --histories."
        )
    folder = Folder(location)
    folder.prepare()
    return folder


def kept_in(folder: Folder, fitted: Fitted, old: Fitted | None = None) -> Fitted:
    """The model, with all that it has of users moved to the folder. It may follow an `old` one."""
    log = fitted.log
    if isinstance(log.users, StoredUsers):
        manifest = log.users.manifest
    else:
        manifest = write_log(
            log, folder, len(old.apart.manifest.parts) if old and old.apart else None
        )
    attributes = write_attributes(folder, fitted.attributes) if fitted.attributes else None
    manifest = Manifest(manifest.parts, attributes)
    new = replace(
        fitted,
        log=outline_of(log, StoredUsers(folder, manifest)),
        model=fitted.model.without_users(),
    )
    if not (old and old.apart):
        return replace(new, apart=Apart(manifest, folder, is_new_fit=True))
    forgotten = _absent(old.apart.forgotten | _lost(old, new), new)
    return replace(new, apart=Apart(manifest, folder, source=old.apart.source, forgotten=forgotten))


def _lost(old: Fitted, new: Fitted) -> set[str]:
    """The users who no longer have events, or no longer have attributes."""
    before, after = old.log.users, new.log.users
    assert isinstance(before, StoredUsers)
    assert isinstance(after, StoredUsers)
    lost = _described(old) - _described(new)
    for number, part in enumerate(before.manifest.parts):
        if part != after.manifest.parts[number]:
            lost |= {*before.of_part(number)} - {*after.of_part(number)}
    return lost


def _absent(users: Set[str], fitted: Fitted) -> frozenset[str]:
    return frozenset(user for user in users - _described(fitted) if user not in fitted.log.users)


def _described(fitted: Fitted) -> set[str]:
    return {*fitted.attributes.table.items} if fitted.attributes else set()


def without_folder(fitted: Fitted) -> Fitted:
    """What the model file holds."""
    attributes = fitted.attributes and fitted.attributes.emptied(fitted.model)
    return replace(fitted, log=outline_of(fitted.log, Vocabulary([])), attributes=attributes)


def with_folder(fitted: Fitted, locations: Sequence[PathLike], path: PathLike) -> Fitted:
    """The model of the file at `path`, with whichever of the folders is its own."""
    assert fitted.apart
    stored_as = fitted.apart.manifest
    folders = [Folder(location) for location in locations]
    folder = next((each for each in folders if each.has_all(each.resolved(stored_as))), folders[0])
    manifest = folder.resolved(stored_as)
    folder.require(manifest, path)
    users = StoredUsers(folder, manifest)
    users.hold_files()
    attributes = None
    if manifest.attributes:
        stored = StoredArrays(safetensors.numpy.load(folder.read(manifest.attributes)))
        attributes = UserTable.load(stored, fitted.model)
    log = replace(fitted.log, users=users)
    apart = Apart(manifest, folder, source=Path(path).absolute())
    return replace(fitted, log=log, attributes=attributes, apart=apart)


def folder_of(fitted: Fitted) -> Folder:
    fitted.require_users()
    assert isinstance(fitted.log.users, StoredUsers)
    return fitted.log.users.folder


def changed(old: Fitted, change: Callable[[Fitted], Fitted]) -> Fitted:
    """Apply a change that needs the whole log in memory. Only the parts that differ are written."""
    whole = replace(old, log=old.stored_histories.whole(), apart=None)
    new = change(whole)
    return old if new is whole else kept_in(folder_of(old), new, old)


@contextmanager
def saving(fitted: Fitted, path: PathLike) -> Iterator[None]:
    """Around the write of the model file. Until it is done, the folder has both states."""
    assert fitted.apart
    manifest, folder, is_new_fit, source, forgotten = fitted.apart
    if folder is None:
        yield
        return
    folder.require(manifest, "This model")
    if is_new_fit and folder.has_more(manifest):
        refuse_other_histories(folder, path)
    forget_in_siblings(folder, forgotten, path, source)
    yield
    tidy(folder, manifest, path)


def refuse_other_histories(folder: Folder, path: PathLike) -> None:
    """A fit replaces a folder's histories only together with the model file that needs them."""
    if folder.is_in_use and not _is_owner(path, folder):
        raise LreapError(
            f"{folder.name} holds the histories of another model than {path}. Name a new folder, "
            "or delete that one if its model is no longer needed."
        )


def _is_owner(path: PathLike, folder: Folder) -> bool:
    manifest = stored_manifest(path)
    return manifest is not None and folder.has_all(folder.resolved(manifest))
