import numpy as np


def is_sampled(hashes, sample):
    multiplier, addend, threshold = sample
    return np.array([(int(t) * multiplier + addend) % 2**32 < threshold for t in hashes], bool)
