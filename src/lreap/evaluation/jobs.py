"""Runs independent jobs, here or on any `Executor`, and keeps their results for a later run."""

import hashlib
import json
import signal
import warnings
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, as_completed
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from joblib import Parallel, delayed

from lreap._version import __version__
from lreap.arrays import Array
from lreap.errors import LreapError, ModelFileError
from lreap.storage import reading_arrays, write_arrays
from lreap.training.loop import Progress
from lreap.training.threads import thread_count

Key = TypeVar("Key")

_KIND, _FORMAT = "result", 1
# Idle workers leave after this long, so none outlives a parent that was killed.
_IDLE_SECONDS = 30


class Result(NamedTuple):
    """What a job found: facts that JSON can hold, and arrays."""

    facts: dict[str, Any]
    arrays: dict[str, Array]


_Finished = Generator[tuple[int, Result], None, None]


class Job(Protocol):
    """Picklable work whose result does not depend on where it runs, or on how many threads."""

    @property
    def name(self) -> str: ...

    def identity(self) -> object:
        """All that the result depends on, in a form that JSON can hold."""

    def run(self, threads: int, progress: Progress | None) -> Result: ...


@dataclass(frozen=True)
class Runner:
    """Where jobs run: on an `executor`, in several `processes`, or else here, one at a time.

    Each job gets `threads`: by default all the cores here, and one elsewhere. A result is stored
    in `folder` as soon as it is found, and a job whose result is there is not run again.
    """

    executor: Executor | None = None
    threads: int | None = None
    folder: Path | None = None
    progress: Progress | None = None
    processes: int = 1

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        """The jobs' results, in the jobs' order."""
        if self.folder:
            _make_folder(self.folder)
        results = {at: found for at, job in enumerate(jobs) if (found := self._stored(job))}
        waiting = {at: job for at, job in enumerate(jobs) if at not in results}
        with closing(self._finished(waiting)) as finished:
            for at, result in finished:
                results[at] = result
                if self.folder:
                    write_arrays(self._file(jobs[at]), _KIND, _FORMAT, *result)
        return [results[at] for at in range(len(jobs))]

    def run_groups(self, groups: Mapping[Key, Sequence[Job]]) -> dict[Key, list[Result]]:
        """Each group's results. A job that is in several groups runs once."""
        jobs = {id(job): job for group in groups.values() for job in group}
        results = dict(zip(jobs, self.run([*jobs.values()]), strict=True))
        return {key: [results[id(job)] for job in group] for key, group in groups.items()}

    def _finished(self, jobs: dict[int, Job]) -> _Finished:
        if not self.executor and self.processes == 1:
            for turn, (at, job) in enumerate(jobs.items(), 1):
                progress = staged(self.progress, f"Job {turn} of {len(jobs)}")
                yield at, job.run(thread_count(self.threads), progress)
            return
        calls = [(at, job, thread_count(self.threads or 1)) for at, job in jobs.items()]
        spread = _on(self.executor, calls) if self.executor else _in(self.processes, calls)
        with closing(spread):
            for done in range(len(jobs) + 1):
                if self.progress and jobs:
                    self.progress("Jobs", done, len(jobs))
                yield from islice(spread, 1)

    def _file(self, job: Job) -> Path:
        assert self.folder
        identity = json.dumps([__version__, job.identity()], sort_keys=True)
        return self.folder / f"{job.name}.{hashlib.sha256(identity.encode()).hexdigest()[:20]}"

    def _stored(self, job: Job) -> Result | None:
        if not self.folder:
            return None
        try:
            with reading_arrays(self._file(job), _KIND, _FORMAT) as (facts, stored):
                del facts["kind"], facts["version"]
                return Result(facts, dict(stored.arrays))
        except ModelFileError:
            self._file(job).unlink(missing_ok=True)  # a damaged one would not be replaced
            return None


def staged(progress: Progress | None, prefix: str) -> Progress | None:
    """A callback that says which larger piece of work a stage belongs to."""
    if progress is None:
        return None
    return lambda stage, done, total: progress(f"{prefix}: {stage}", done, total)


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LreapError(
            f"Cannot make the folder {folder}: {error.strerror}. Name another."
        ) from error


def _on(executor: Executor, calls: list[tuple[int, Job, int]]) -> _Finished:
    futures = [executor.submit(_run, *call) for call in calls]
    try:
        yield from (future.result() for future in as_completed(futures))
    finally:
        for future in futures:
            future.cancel()


def _in(processes: int, calls: list[tuple[int, Job, int]]) -> _Finished:
    """joblib kills its workers when the caller stops reading, which an `Executor` cannot do."""
    pool = Parallel(
        processes,
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,
        idle_worker_timeout=_IDLE_SECONDS,
        # Ctrl-C reaches the whole process group, and only the parent should answer it.
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
    )
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*unnecessary computation", module="joblib")
            yield from pool(delayed(_run)(*call) for call in calls)
    except BrokenExecutor as error:
        raise LreapError(
            "A worker process died, perhaps for lack of memory. Run again with fewer threads; "
            "finished jobs are kept."
        ) from error


def _run(at: int, job: Job, threads: int) -> tuple[int, Result]:
    return at, job.run(threads, None)
