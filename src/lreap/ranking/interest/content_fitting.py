"""Choosing how far to trust each column of the catalogue, by treating rated items as new ones."""

from dataclasses import replace

import numpy as np

from lreap.arrays import UNKNOWN, Doubles, Floats, Indices, Offsets
from lreap.data.matrix import RatingMatrix
from lreap.data.splitters import Holdout
from lreap.kernels.top_k import top_k
from lreap.models.content.features import ItemFeatures
from lreap.models.content.ridge import Gram
from lreap.ranking.interest import content
from lreap.ranking.interest.content import USUAL_PENALTY, ContentInterest, ContentMix
from lreap.ranking.interest.links import Links
from lreap.ranking.interest.model import Interest
from lreap.ranking.interest.validation import DEPTH, HoldoutEvaluator, lead
from lreap.training.trainer import Run

FOLDS, LARGEST_FOLD, MOST_USERS = 5, 4_096, 2_000
# With fewer items than this in a fold, a list holds most of them whatever its order.
SMALLEST_FOLD = 2 * DEPTH
# The most pairs of a user and a new item to judge by, and the most weights of users on features.
MOST_CELLS, MOST_WEIGHTS = 2**23, 2**24
# Shares of what was taken, of links and of popularity. The first is the first guess.
SHARES = np.array(
    [
        (taken * (1 - popular), (1 - taken) * (1 - popular), popular)
        for popular in (0.02, 0.2, 0.5)
        for taken in (0.4, 0.1, 0.8)
    ]
)
# Penalties move by this factor. Only so many encoders get one of their own.
STEP, MOST_TUNED = 4.0, 10
# In standard errors. Many steps are tried, so it takes more than elsewhere.
CLEAR_LEAD = 2.0
# For rated items: the features' weight, and the number of ratings at which it is halved.
FADES = ((1, 2), (1, 16), (2, 16), (4, 16), (2, 128))
_STREAM = 7013


class _Fold:
    """Some items made new: hidden from the histories of some users, and from the regression."""

    def __init__(
        self,
        new: Indices,
        sample: RatingMatrix,
        matrix: RatingMatrix,
        links: Links,
        features: ItemFeatures,
    ) -> None:
        places = np.full(matrix.n_columns, UNKNOWN, np.int32)
        places[new] = np.arange(len(new))
        is_new = places[sample.indices] != UNKNOWN
        shown, hidden = sample.select(~is_new), sample.select(is_new)
        hidden = replace(hidden, indices=places[hidden.indices], n_columns=len(new))
        self._evaluator = HoldoutEvaluator(Holdout(new[:0], shown, hidden, matrix))
        kept = (places == UNKNOWN) & (matrix.column_counts > 0)
        old = features.matrix.select(kept[features.matrix.rows()])
        self._gram, self._new = Gram.of(old), features.matrix.take_rows(new).csr()
        taken, linked = content.taken_sums(shown, old), content.linked_sums(shown, links, old)
        self._parts = taken, linked, content.popular_sums(matrix, old)

    def quality(self, weights: Doubles, penalties: Doubles) -> Doubles:
        """By item, since noise can list a popular one by luck, and so please many users at once."""
        ridge = self._gram.ridge(penalties)
        sums = sum(np.float32(w) * part for w, part in zip(weights, self._parts, strict=True))
        profiles: Floats = sums * ridge.reciprocals
        profiles[:, ridge.head] = np.take(sums, ridge.head, axis=1) @ ridge.inverse
        scores = np.ascontiguousarray(profiles @ self._new.T)
        nothing = np.zeros(len(scores) + 1, np.int64), ridge.head[:0]
        lists = top_k(scores, np.ones(scores.shape[1], np.bool_), *nothing, DEPTH)
        return self._evaluator.credits(lists)


def first_guess(model: Interest, features: ItemFeatures, matrix: RatingMatrix) -> ContentInterest:
    """Without validation, which is quick."""
    mix = ContentMix(*(SHARES[0] * _units(model, matrix)).tolist())
    return ContentInterest.fit(
        mix, np.full(len(features.encoders), USUAL_PENALTY), features, matrix
    )


def best_for_new_items(
    model: Interest, features: ItemFeatures, matrix: RatingMatrix, run: Run
) -> ContentInterest:
    """Move from the first guess, a step at a time, for as long as a step clearly helps."""
    if not (folds := _folds(matrix, model.links, features, run)):
        return first_guess(model, features, matrix)
    units, count = _units(model, matrix), len(features.encoders)

    def quality(shares: Doubles, penalties: Doubles) -> Doubles:
        spread = content.by_feature(penalties, features)
        return np.concatenate([fold.quality(shares * units, spread) for fold in folds])

    penalties = np.full(count, USUAL_PENALTY)
    qualities = [quality(shares, penalties) for shares in SHARES]
    top = int(np.argmax([one.mean() for one in qualities]))
    top = top if lead(qualities[top], qualities[0]) > CLEAR_LEAD else 0
    shares, best = SHARES[top], qualities[top]
    # All the penalties together, and then each alone, from the encoder with the most features.
    for moved in [np.ones(count), *np.eye(count)[::-1][: MOST_TUNED * (count > 1)]]:
        for step, moves in ((STEP, 0), (1 / STEP, 0)):
            while moves < 3:
                rival = quality(shares, penalties * step**moved)
                if lead(rival, best) <= CLEAR_LEAD:
                    break
                penalties, best, moves = penalties * step**moved, rival, moves + 1
            if moves:
                break
    return ContentInterest.fit(ContentMix(*(shares * units).tolist()), penalties, features, matrix)


def best_for_rare_items(model: Interest, evaluator: HoldoutEvaluator) -> Interest:
    """The model, with features that count for rated items too, if that clearly helps."""
    assert model.content
    brief = evaluator.trial(model).quality
    best, highest, (*weights, _) = model, brief.mean(), model.content.mix
    for weight, half in FADES:
        mix = ContentMix(*(weight * each for each in weights), half)  # type: ignore[call-arg]
        rival = replace(model, content=model.content.mixed(mix))
        quality = evaluator.trial(rival).quality
        if quality.mean() > highest and lead(quality, brief) > CLEAR_LEAD:
            best, highest = rival, quality.mean()
        elif lead(brief, quality) > CLEAR_LEAD:
            break
    return best


def with_content(
    model: Interest,
    chosen: ContentInterest | None,
    features: ItemFeatures | None,
    matrix: RatingMatrix,
    run: Run,
    earlier: Offsets | None = None,
) -> Interest:
    """Fit what was chosen before to the features, or choose anew if no column is left of that.

    In an update, `earlier` are the items' counts at the last fit.
    """
    if not features:
        return replace(model, content=None)
    known = dict(zip(chosen.features.names, chosen.penalties, strict=True)) if chosen else {}
    if not (chosen and known.keys() & features.names):
        return replace(model, content=best_for_new_items(model, features, matrix, run))
    # Nothing has shown yet that a further column helps.
    penalties = np.array([known.get(name, STEP * max(known.values())) for name in features.names])
    fitted = ContentInterest.fit(chosen.mix, penalties, features, matrix, earlier)
    return replace(model, content=fitted)


def _units(model: Interest, matrix: RatingMatrix) -> Doubles:
    """Weights that put each part on interest's scale, where someone's top items score 1."""
    rows = np.linspace(0, matrix.n_rows - 1, min(max(2**21 // matrix.n_columns, 8), 200))
    sample = matrix.take_rows(np.unique(rows.astype(np.int32)))
    scores = model.links.scores(sample)
    scores[sample.rows(), sample.indices] = 0
    size = min(DEPTH, matrix.n_columns)
    # Links predict stars / 5, but for their weight in the mix.
    top = max(np.partition(scores, -size)[:, -size:].mean() / model.mix.links, 0.02)
    return np.array([1 / 5 / top, 1 / model.mix.links / top, 1])


def _folds(matrix: RatingMatrix, links: Links, features: ItemFeatures, run: Run) -> list[_Fold]:
    random = run.random(_STREAM)
    items = random.permutation(np.flatnonzero(matrix.column_counts)).astype(np.int32)
    users = random.permutation(np.flatnonzero(matrix.row_counts > 1))
    if (size := min(len(items) // FOLDS, LARGEST_FOLD)) < SMALLEST_FOLD:
        return []
    folds, room = [], min(MOST_CELLS // size, MOST_WEIGHTS // features.width)
    for first in range(0, FOLDS * size, size):
        new = np.sort(items[first : first + size])
        takers = np.bincount(matrix.rows()[np.isin(matrix.indices, new)], minlength=matrix.n_rows)
        mixed = users[(takers[users] > 0) & (takers[users] < matrix.row_counts[users])]
        # Several folds of few users are steadier than one of many, since a few items dominate.
        if len(chosen := mixed[: min(room // FOLDS, MOST_USERS)]) >= 10:
            folds.append(_Fold(new, matrix.take_rows(chosen), matrix, links, features))
    return folds
