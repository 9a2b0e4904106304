"""Parameters with their gradients, and the ways of stepping them."""

from collections.abc import Iterable, Mapping

import numpy as np

from lreap.arrays import Array, Floats
from lreap.kernels.descent import adam, blend
from lreap.kernels.simd import aligned, aligned_zeros
from lreap.training.threads import Span, Threads

_SPAN = 131_072


class Parameter:
    """Values under the penalty `penalty` |values|², and room for the rest of their gradient."""

    def __init__(self, values: Floats, penalty: float = 0.0) -> None:
        self.values = aligned(values)
        self.gradient = aligned_zeros(*values.shape)
        self.penalty = float(penalty)
        size = values.size
        self.spans: list[Span] = [(at, min(at + _SPAN, size)) for at in range(0, size, _SPAN)]


class Optimiser:
    """Steps named parameters by Adam or by plain descent.

    With `averaging` above zero it also keeps their running mean, of which each step keeps that
    share.
    """

    def __init__(
        self,
        parameters: Mapping[str, Parameter],
        threads: Threads,
        *,
        use_adam: bool = True,
        averaging: float = 0.0,
    ) -> None:
        self.parameters = parameters
        self._threads = threads
        self._averaging = averaging
        self._moments = {
            name: (np.zeros_like(parameter.values), np.zeros_like(parameter.values))
            for name, parameter in parameters.items()
            if use_adam
        }
        self._means = {
            name: aligned(parameter.values) for name, parameter in parameters.items() if averaging
        }

    def update(self, number: int, rate: float, names: Iterable[str] | None = None) -> None:
        """Take step `number`, counted from 0, for the named parameters or for all."""
        # All the parameters as one job, since waking a thread costs as much as a small one does.
        names = self.parameters if names is None else names
        pieces = [(name, span) for name in names for span in self.parameters[name].spans]
        self._threads.each(lambda piece: self._update(*piece, number, rate), pieces)

    def _update(self, name: str, span: Span, number: int, rate: float) -> None:
        parameter = self.parameters[name]
        values, gradient = parameter.values.ravel(), parameter.gradient.ravel()
        if self._moments:
            momentum, variance = (moment.ravel() for moment in self._moments[name])
            adam(*span, values, gradient, momentum, variance, parameter.penalty, rate, number + 1)
        else:
            blend(*span, values, 1 - 2 * rate * parameter.penalty, gradient, -rate)
        if self._means:
            # Early on, a plain mean of the later steps, so that a short fit forgets its start.
            keep = min(self._averaging, number / (number + 4))
            blend(*span, self._means[name].ravel(), keep, values, 1 - keep)

    def penalty(self) -> float:
        """The sum of the parameters' penalties."""
        return sum(
            each.penalty * float(np.einsum("i,i", *[each.values.ravel()] * 2, dtype=np.float64))
            for each in self.parameters.values()
            if each.penalty
        )

    def results(self) -> dict[str, Floats]:
        """What to predict from: the running means if they are kept, or else the values."""
        return self._means or {name: each.values for name, each in self.parameters.items()}

    def state(self) -> dict[str, Array]:
        """The live arrays, for a checkpoint."""
        return (
            {name: each.values for name, each in self.parameters.items()}
            | {f"{name}.momentum": moments[0] for name, moments in self._moments.items()}
            | {f"{name}.variance": moments[1] for name, moments in self._moments.items()}
            | {f"{name}.mean": mean for name, mean in self._means.items()}
        )
