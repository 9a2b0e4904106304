"""LREAP in dense float64, straight from the equations in docs/method.md, with R built in full.

`weights` has, for each local model t, the paper's W (k, m+n) and W' (m+n, k), and the rest by name.
"""

from dataclasses import dataclass

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def both_ways(M):
    m, n = M.shape
    return np.block([[np.zeros((m, m)), M], [M.T, np.zeros((n, n))]])


@dataclass
class Problem:
    """`r` is 0 where unrated. `seen` and `rebuilt` mark what one step drew."""

    settings: object
    r: np.ndarray
    user_closeness: np.ndarray
    item_closeness: np.ndarray
    features: np.ndarray
    seen: np.ndarray
    rebuilt: np.ndarray
    training: bool = True

    def __post_init__(self):
        s, r = self.settings, self.r
        self.m, self.rated = len(r), r > 0
        self.n_u, self.n_i = self.rated.sum(1), self.rated.sum(0)
        mean = r[self.rated].mean()
        level = ((r - mean) * self.rated).sum(1) / (self.n_u + 2)
        a = (r / 5 - s.midpoint + s.contrast * (r - mean - level[:, None]) / 5) * self.seen
        counts = np.maximum(np.concatenate([self.n_u, self.n_i]), 1)
        self.R = both_ways(a) * (counts[:, None] / 10) ** -s.row_scaling
        self.R /= 1 - s.dropout * self.training
        K = np.einsum("ut,it->tui", self.user_closeness, self.item_closeness)
        self.w = K / K.sum(0)
        self.gains = (1 - s.gain) * r + s.gain * (1 + 4 * (2**r - 2) / 30)
        self.gains -= self.gains[self.rated].mean()
        typical = np.sqrt(self.n_i) @ self.n_i / self.n_i.sum()
        self.fame = 2 * np.sqrt(np.maximum(self.n_i - self.training, 0) + 1) / typical - 2

    def codes(self, weights, t):
        logit = self.R @ weights["W"][t].T
        for rows, side in ((slice(self.m), "user"), (slice(self.m, None), "item")):
            logit[rows] += weights[f"{side}_bias"][t]
            logit[rows] += self.features[rows] @ weights[f"{side}_context"][t]
        return sigmoid(logit)

    def scores(self, weights):
        f = np.zeros(self.r.shape) + weights["offsets"] + weights["fame_weight"] * self.fame
        for t, w in enumerate(self.w):
            H = self.codes(weights, t) - self.settings.centre
            f += self.settings.scale * w * (H[: self.m] @ H[self.m :].T)
        return f

    def ranking(self, f):
        """The ranking and level terms, and their slope for each score."""
        s = self.settings
        loss, gradients = 0.0, np.zeros_like(f)
        for u, (r, g) in enumerate(zip(self.r, self.gains, strict=True)):
            weight = (max(self.n_u[u], 1) / 10) ** s.user_weight
            rated = np.flatnonzero(r)
            pairs = [(i, j) for i in rated for j in rated if r[i] > r[j]]
            for i, j in pairs:
                factor = weight / len(pairs) * (g[i] - g[j])
                loss += factor * np.log1p(np.exp(s.margin - f[u, i] + f[u, j]))
                gradients[u, [i, j]] += (
                    factor * sigmoid(s.margin - f[u, i] + f[u, j]) * np.array([-1, 1])
                )
            offset = (g[rated] - f[u, rated]).sum() / (len(rated) + 4)
            errors = f[u, rated] + offset - g[rated]
            loss += s.level * (errors @ errors + 4 * offset**2)
            gradients[u, rated] += 2 * s.level * errors
        return loss, gradients

    def loss_and_gradient(self, weights):
        s, m = self.settings, self.m
        loss, gradients = self.ranking(self.scores(weights))
        gradient = {name: np.zeros_like(array) for name, array in weights.items()}
        gradient["offsets"] += gradients.sum(0)
        gradient["fame_weight"] += gradients.sum(0) @ self.fame
        X = both_ways(self.r / 5)
        for t, w in enumerate(self.w):
            H = self.codes(weights, t)
            rebuilt = sigmoid(H @ weights["W'"][t].T + weights["b'"][t])
            emphasis = s.reconstruction / s.reconstruction_share * both_ways(w * self.rebuilt)
            loss += (emphasis * (rebuilt - X) ** 2).sum()
            output = 2 * emphasis * (rebuilt - X) * rebuilt * (1 - rebuilt)
            gradient["W'"][t], gradient["b'"][t] = output.T @ H, output.sum(0)
            dH = output @ weights["W'"][t] + s.scale * both_ways(w * gradients) @ (H - s.centre)
            logit = dH * H * (1 - H)
            gradient["W"][t] = logit.T @ self.R
            for rows, side in ((slice(m), "user"), (slice(m, None), "item")):
                gradient[f"{side}_bias"][t] = logit[rows].sum(0)
                gradient[f"{side}_context"][t] = self.features[rows].T @ logit[rows]
        penalties = dict.fromkeys(
            ("W", "W'", "user_context", "item_context"), s.penalty / s.anchors
        )
        penalties |= dict.fromkeys(("offsets", "fame_weight"), s.offset_penalty)
        for name, penalty in penalties.items():
            loss += penalty * (weights[name] ** 2).sum()
            gradient[name] += 2 * penalty * weights[name]
        return loss, gradient


def closeness(r, anchor_pairs, kernel, width):
    """Each user's and item's kernel value for each anchor, by a full SVD."""
    n_u, n_i = np.maximum((r > 0).sum(1), 1), (r > 0).sum(0)
    P, values, Qt = np.linalg.svd(r / np.sqrt(np.outer(n_u, n_i + 5)), full_matrices=False)
    for points, anchors in zip((P * values, Qt.T * values), anchor_pairs, strict=True):
        norms = np.linalg.norm(points[:, :5], axis=1, keepdims=True)
        unit = np.where(norms > 1e-6 * norms.max(), points[:, :5] / np.maximum(norms, 1e-30), 0)
        d = 2 / np.pi * np.arccos(np.clip(unit @ unit[anchors].T, -1, 1))
        if kernel == "gaussian":
            yield np.exp(-((d / width) ** 2) / 2)
        else:
            yield np.maximum(0, 1 - d / width) + 0.01
