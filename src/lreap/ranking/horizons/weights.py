"""What a horizon learns, and the loss by which it does.

    score = lift · (Σ gain · signal) + base

The signals are the user's own. `lift` and `base` are the item's, and log-linear in its features.
The gains are log-linear in the length of the history. A score thus splits into its reasons, and
costs no logarithm for each pair of a user and an item.
"""

from typing import NamedTuple

import numpy as np

from lreap.arrays import Array, Doubles, Floats
from lreap.models.implicit.trend import Trend, bounded_exp, weighted_sum

# Transitions are followed from the last entry or two, and from the last several.
SIGNALS = ("interest", "after last", "before last", "after recent", "before recent")
# The first two need no times.
FEATURES = ("log count", "quality", "log age", "log forecast", "log slow count", "log quick count")
N_TIMELESS = 2
# The base of an item whose features are those of a typical coming event.
TYPICAL_BASE = 0.1


class Weights(NamedTuple):
    """A log gain and its slope for each signal, and two weights for each feature."""

    gains: Doubles
    slopes: Doubles
    lift: Doubles
    base: Doubles

    @classmethod
    def unpacked(cls, vector: Doubles) -> "Weights":
        ends = np.cumsum([len(SIGNALS), len(SIGNALS), len(FEATURES)])
        return cls(*np.split(vector, ends))

    def packed(self) -> Doubles:
        return np.concatenate(self)

    def gains_at(self, lengths: Array) -> Floats:
        """Shaped (signals, histories), for histories of these lengths."""
        powers = self.gains[:, None] + self.slopes[:, None] * length_trait(lengths)
        return bounded_exp(powers).astype(np.float32)

    def lift_and_base(self, features: Floats) -> tuple[Floats, Floats]:
        lift, base = (weighted_sum(each.astype(np.float32), features) for each in self[2:])
        return bounded_exp(lift), np.float32(TYPICAL_BASE) * bounded_exp(base)


N_WEIGHTS = 2 * len(SIGNALS) + 2 * len(FEATURES)


def length_trait(lengths: Array) -> Doubles:
    trait: Doubles = np.log(np.maximum(lengths, 1) / 10) / 2
    return trait


def item_features(trend: Trend, forecast: Doubles) -> Floats:
    """Shaped (`FEATURES`, items), and 0 for a typical coming event or an item with no events."""
    counts = np.array([forecast * trend.counts.sum(), trend.faded[2], trend.faded[4]])
    features = np.vstack([trend.traits, np.log(counts + 0.5)])
    features -= (features * forecast).sum(axis=1, keepdims=True)
    centred: Floats = (features * (trend.counts > 0)).astype(np.float32)
    return centred


class Examples(NamedTuple):
    """Candidates for some lists, and the `worth` of each to its user, shaped (lists, candidates).

    `signals` and `features` have one more axis in front. An empty place is not `listed`.
    """

    signals: Floats
    features: Floats
    lengths: Array
    listed: Array
    worth: Floats

    @classmethod
    def joined(cls, parts: list["Examples"]) -> "Examples":
        columns = zip(*parts, strict=True)
        return cls(*(np.concatenate(each, int(each[0].ndim == 3)) for each in columns))

    def scores(self, weights: Weights) -> Floats:
        lift, base = weights.lift_and_base(self.features)
        scores: Floats = lift * self._personal(weights.gains_at(self.lengths)) + base
        return scores

    def loss(self, vector: Doubles) -> tuple[float, Doubles]:
        """The cross-entropy of a softmax over each list's log scores, and its gradient.

        `vector` is packed weights, and then the log of the softmax's sharpness.
        """
        weights, sharpness = Weights.unpacked(vector[:-1]), float(bounded_exp(vector[-1]))
        gains, (lift, base) = weights.gains_at(self.lengths), weights.lift_and_base(self.features)
        personal = lift * self._personal(gains)
        # A negative part bends the score smoothly towards zero, so that it has a logarithm.
        spread = base + np.abs(personal)
        signs = np.sign(personal)
        log_scores = np.log(base) + signs * np.log(spread / base)
        logits = sharpness * log_scores
        logits -= logits.max(axis=1, keepdims=True, where=self.listed, initial=-np.inf)
        logits *= self.listed
        chances = np.exp(np.maximum(logits, -50)) * self.listed
        totals, wanted = chances.sum(axis=1, keepdims=True), self.worth.sum(axis=1, keepdims=True)
        errors = chances * (wanted / totals) - self.worth
        by_log = sharpness * errors
        by_personal = by_log / spread
        by_gain = np.einsum("klc,lc->kl", self.signals, by_personal * lift) * gains
        features, by_lift = self.features.reshape(len(FEATURES), -1), by_personal * personal
        gradient = Weights(
            by_gain.sum(axis=1, dtype=np.float64),
            by_gain @ length_trait(self.lengths),
            features @ by_lift.ravel(),
            features @ (by_log - by_lift).ravel(),
        )
        loss = (self.worth * (np.log(totals) - logits)).sum(dtype=np.float64)
        return float(loss), np.append(gradient.packed(), (errors * logits).sum(dtype=np.float64))

    def _personal(self, gains: Floats) -> Floats:
        personal: Floats = np.einsum("klc,kl->lc", self.signals, gains)
        return personal
