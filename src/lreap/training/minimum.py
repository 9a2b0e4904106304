"""Fitting a few weights, held towards a guess."""

from collections.abc import Callable

import numpy as np

from lreap.arrays import Doubles

MOST_STEPS = 40


def penalised_minimum(
    loss: Callable[[Doubles], tuple[float, Doubles]], guess: Doubles, penalties: Doubles
) -> Doubles:
    """The weights with the least loss + Σ penalty · (weight - guess)² / 2, by L-BFGS.

    `loss` also gives its gradient. An infinite penalty keeps a weight at its guess.
    """
    from scipy.optimize import minimize  # slow to import, and a list does without it

    spreads = penalties**-0.5

    def penalised(steps: Doubles) -> tuple[float, Doubles]:
        value, gradient = loss(guess + spreads * steps)
        return value + float(steps @ steps) / 2, gradient * spreads + steps

    options = {"maxiter": MOST_STEPS, "ftol": 1e-6}
    found = minimize(penalised, np.zeros(len(guess)), jac=True, method="L-BFGS-B", options=options)
    weights: Doubles = guess + spreads * found.x
    return weights
