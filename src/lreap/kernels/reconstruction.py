"""The kernel-weighted reconstruction term. Rows are laid out as in `autoencoder`."""

import numpy as np

from lreap.arrays import Floats, Indices, Offsets
from lreap.kernels.compile import kernel
from lreap.kernels.rows import AHEAD
from lreap.kernels.sampling import Hashes, Sample, append_sampled
from lreap.kernels.simd import LANES, load, prefetch, sigmoid, splat, store, total

# Ratings pass through each stage this many at a time. One rating's work is a long chain of
# dependent steps, and the rows of a batch fit in the first-level cache.
_BATCH = 16


@kernel
def reconstruct(
    first: int,
    last: int,
    indptr: Offsets,
    indices: Indices,
    hashes: Hashes,
    sample: Sample,
    targets: Floats,
    weight: float,
    own: tuple[Floats, Floats, Floats, Floats],
    other: tuple[Floats, Floats, Floats, Floats],
    gradients: tuple[Floats, Floats, Floats],
) -> float:
    """The term's gradient for one side, over the sampled ratings. `indptr` has a row for each band.

    `own` and `other` are each side's (closeness, codes, decoder, decoder bias). A rating is
    reconstructed twice: outward from this side's code, and inward through this side's decoder. Of
    `gradients`, this adds to the codes' and sets the decoder's and its bias's. It returns the
    outward loss; the other side's call returns the rest.
    """
    closeness, codes, decoder, bias = own
    other_closeness, other_codes, other_decoder, other_bias = other
    code_gradient, decoder_gradient, bias_gradient = gradients
    width, models = codes.shape[1], closeness.shape[1]
    hidden = width // models
    # A row may have few sampled ratings, so they are all found first, to be fetched in good time.
    room = 1
    for band in range(len(indptr)):
        room += indptr[band, last] - indptr[band, first]
    columns, row_targets = np.empty(room, np.int64), np.empty(room, np.float32)
    ends, count = np.empty(last - first, np.int64), 0
    for row in range(first, last):
        for band in range(len(indptr)):
            count = append_sampled(
                indptr[band, row], indptr[band, row + 1], hashes, sample, columns, count
            )
        ends[row - first] = count
    for n in range(count):
        entry = np.uint64(columns[n])
        columns[n], row_targets[n] = indices[entry], targets[entry]
    shares = np.empty(_BATCH, np.float32)
    outward, inward = np.empty(_BATCH * LANES, np.float32), np.empty(_BATCH * LANES, np.float32)
    loss, end = 0.0, 0
    for row in range(first, last):
        here, own_models = row * width, row * models
        for lane in range(0, width, LANES):
            store(decoder_gradient, here + lane, splat(0))
        for group in range(0, models, LANES):
            store(bias_gradient, own_models + group, splat(0))
        losses = splat(0)
        begin, end = end, ends[row - first]
        for start in range(begin, end, _BATCH):
            size = min(_BATCH, end - start)
            for n in range(size):
                other_models = columns[np.uint64(start + n)] * models
                ahead = columns[np.uint64(min(start + n + _BATCH, count - 1))] * models
                prefetch(other_bias, ahead)
                prefetch(other_closeness, ahead)
                kernel_sum = splat(0)
                for group in range(0, models, LANES):
                    near = load(closeness, own_models + group)
                    kernel_sum += near * load(other_closeness, other_models + group)
                shares[n] = np.float32(weight) / total(kernel_sum)
            for group in range(0, models, LANES):
                for n in range(size):
                    column = columns[np.uint64(start + n)]
                    ahead = columns[np.uint64(min(start + n + AHEAD, count - 1))] * width
                    out_logit = load(other_bias, column * models + group)
                    in_logit = load(bias, own_models + group)
                    for unit in range(hidden):
                        lane = unit * models + group
                        prefetch(other_decoder, ahead + lane)
                        prefetch(other_codes, ahead + lane)
                        there = column * width + lane
                        out_logit += load(codes, here + lane) * load(other_decoder, there)
                        in_logit += load(decoder, here + lane) * load(other_codes, there)
                    store(outward, n * LANES, out_logit)
                    store(inward, n * LANES, in_logit)
                for n in range(size):
                    store(outward, n * LANES, sigmoid(load(outward, n * LANES)))
                    store(inward, n * LANES, sigmoid(load(inward, n * LANES)))
                near = load(closeness, own_models + group)
                to_bias = load(bias_gradient, own_models + group)
                for n in range(size):
                    column, target = (
                        columns[np.uint64(start + n)],
                        row_targets[np.uint64(start + n)],
                    )
                    local = shares[n] * near * load(other_closeness, column * models + group)
                    reconstructed = load(outward, n * LANES)
                    error = reconstructed - target
                    losses += local * error * error
                    store(
                        outward, n * LANES, 2 * local * error * reconstructed * (1 - reconstructed)
                    )
                    reconstructed = load(inward, n * LANES)
                    gradient = (
                        2 * local * (reconstructed - target) * reconstructed * (1 - reconstructed)
                    )
                    store(inward, n * LANES, gradient)
                    to_bias += gradient
                store(bias_gradient, own_models + group, to_bias)
                for unit in range(hidden):
                    lane = unit * models + group
                    to_code = load(code_gradient, here + lane)
                    to_decoder = load(decoder_gradient, here + lane)
                    for n in range(size):
                        there = columns[np.uint64(start + n)] * width + lane
                        to_code += load(outward, n * LANES) * load(other_decoder, there)
                        to_decoder += load(inward, n * LANES) * load(other_codes, there)
                    store(code_gradient, here + lane, to_code)
                    store(decoder_gradient, here + lane, to_decoder)
        loss += total(losses)
    return loss
