"""Public data sets by name: from the LREAP_DATA folder, or else downloaded once."""

import hashlib
import logging
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from lreap.errors import LreapError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class DataSet:
    """Where a data set is published. `file` is the member of its zip that holds the ratings."""

    url: str
    checksum: str | None
    file: str
    terms: str
    # Of `file`, where the checksum of the zip is not known.
    file_sha256: str | None = None


_GROUPLENS = "https://files.grouplens.org/datasets/movielens"
_GROUPLENS_TERMS = (
    "It is GroupLens's, for research: acknowledge it in publications (Harper and Konstan, 2015), "
    "imply no endorsement, and ask GroupLens before any commercial use. The README in the zip "
    "has the full terms, with those for passing it on."
)
DATA_SETS = {
    "ml-100k": DataSet(
        f"{_GROUPLENS}/ml-100k.zip",
        "md5:0e33842e24a9c977be4e0107933c0723",
        "u.data",
        _GROUPLENS_TERMS,
    ),
    "ml-1m": DataSet(
        f"{_GROUPLENS}/ml-1m.zip",
        "md5:c4d9eecfca2ab87c1945afe126590906",
        "ratings.dat",
        _GROUPLENS_TERMS,
    ),
    # The publisher replaces this one from time to time, so it has no lasting checksum.
    "ml-latest-small": DataSet(
        f"{_GROUPLENS}/ml-latest-small.zip", None, "ratings.csv", _GROUPLENS_TERMS
    ),
    "netflix-3m1k": DataSet(
        "http://prea.gatech.edu/download/netflix_3m1k.zip",
        None,
        "netflix_3m1k.arff",
        "It is the PREA toolkit's subset of the Netflix Prize data, under Netflix's terms for "
        "research use.",
        file_sha256="9b815d580ebd8d7478fc26d6e5bd68939d9edcc20e38cac1cad1049729d4199c",
    ),
}


def data_set_path(name: str) -> Path:
    """The folder or zip that holds a named data set, downloaded if it is not yet here."""
    data_set = DATA_SETS[name]
    return local_path(name) or _download(name, data_set, data_set.url.rpartition("/")[2])


def local_path(name: str) -> Path | None:
    """Where a named data set lies in the LREAP_DATA folder."""
    folder, archive = os.environ.get("LREAP_DATA"), DATA_SETS[name].url.rpartition("/")[2]
    paths = (Path(folder, name), Path(folder, archive)) if folder else ()
    return next((path for path in paths if path.exists()), None)


def _download(name: str, data_set: DataSet, archive: str) -> Path:
    import pooch  # slow to import, and seldom needed

    cache = Path(pooch.os_cache("lreap"))
    by_hand = (
        f"Get {data_set.url} another way and save it as {cache / archive}, or put its "
        f"{data_set.file} in a folder {name} inside the folder that LREAP_DATA names."
    )
    fetch = pooch.HTTPDownloader(timeout=20)

    def download(url: str, draft: str, owner: object) -> None:
        log.warning("Downloading %s from %s. %s", name, url, data_set.terms)
        fetch(url, draft, owner)
        _check_archive(draft, data_set)

    # Pooch would announce the download a second time, by a handler of its own.
    chatter = pooch.get_logger()
    level = chatter.level
    chatter.setLevel(logging.WARNING)
    try:
        path = pooch.retrieve(data_set.url, data_set.checksum, archive, cache, downloader=download)
    except OSError as error:
        reason = type(error).__name__
        raise LreapError(f"Cannot download {name} ({reason}). {by_hand}") from error
    except (ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise LreapError(
            f"The download of {name} failed its checksum, and was thrown away. {by_hand}"
        ) from error
    finally:
        chatter.setLevel(level)
    return Path(path)


def _check_archive(path: str, data_set: DataSet) -> None:
    """Where the zip has no checksum, an error page would otherwise be kept for good."""
    with zipfile.ZipFile(path) as archive:
        [member] = [name for name in archive.namelist() if Path(name).name == data_set.file]
        digest = hashlib.sha256(archive.read(member)).hexdigest()
    if data_set.file_sha256 not in (None, digest):
        raise ValueError("the ratings are not the published ones")
