import numpy as np
import pytest
from numpy.testing import assert_allclose

from lreap.kernels.simd import padded
from lreap.ranking.features import FEATURES
from lreap.ranking.learning import Examples, learn, list_loss
from lreap.ranking.settings import ListSettings

# Any two features of one input each.
NAMES = [name for name in FEATURES if FEATURES[name].width == 1][:2]


def drawn(seed):
    random = np.random.default_rng(seed)
    labels = random.random((6, 9)) * (random.random((6, 9)) < 0.3)
    examples = Examples(random.normal(size=(6, 9, 5)), random.normal(size=(6, 9)), labels, None)
    shapes = {"first": (6, 8), "second": (9, 4), "linear": 5, "outputs": 4}
    return examples, {name: random.normal(0, 0.5, shape) for name, shape in shapes.items()}


@pytest.mark.parametrize("seed", range(3))
def test_the_loss_is_the_cross_entropy_of_a_softmax_over_each_list(seed):
    examples, weights = drawn(seed)

    def score(inputs):
        middle = np.maximum(np.append(inputs, 1) @ weights["first"], 0)
        last = np.maximum(np.append(middle, 1) @ weights["second"], 0)
        return inputs @ weights["linear"] + last @ weights["outputs"]

    chances = np.exp(np.apply_along_axis(score, 2, examples.inputs) + examples.offsets)
    chances /= chances.sum(axis=1, keepdims=True)
    expected = np.average(-np.log(chances), weights=examples.labels)
    assert list_loss(weights, examples) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_matches_finite_differences(seed):
    examples, weights = drawn(seed)
    gradients = {name: np.full_like(values, np.nan) for name, values in weights.items()}
    list_loss(weights, examples, gradients)
    for name, values in weights.items():
        steps = 1e-6 * np.eye(values.size).reshape(-1, *values.shape)
        up, down = (
            np.array([list_loss(weights | {name: values + step}, examples) for step in each])
            for each in (steps, -steps)
        )
        assert_allclose(gradients[name].ravel(), (up - down) / 2e-6, atol=1e-6)


def test_a_sample_of_the_candidates_stands_for_them_all():
    random = np.random.default_rng(0)
    baseline = np.tile(random.normal(size=300).astype(np.float32), (2000, 1))
    listed = np.broadcast_to(np.arange(300) < 280, baseline.shape)
    labels = np.zeros_like(baseline)
    labels[1:, [3, 70]] = 0.5
    sample = Examples.sampled(baseline[None], baseline, labels, listed, np.arange(2000), random)
    assert sample.users.tolist() == list(range(1, 2000))
    assert np.isin(sample.inputs, baseline[0, :280]).all()
    totals = np.exp(sample.offsets).sum(axis=1)
    assert totals.mean() == pytest.approx(np.exp(baseline[0, :280]).sum(), rel=0.02)
    assert sample.labels.sum(axis=1).mean() == pytest.approx(1, rel=0.05)


def test_the_network_learns_the_feature_that_matters_and_says_which():
    random, size = np.random.default_rng(0), padded(16)
    inputs = random.normal(50, 10, (1500, size, 2)).astype(np.float32)
    truth = inputs[..., 1] / 5
    labels = np.eye(size, dtype=np.float32)[(truth + random.gumbel(size=truth.shape)).argmax(1)]
    table = np.moveaxis(inputs, -1, 0).copy()
    examples = Examples(inputs, np.zeros_like(labels), labels, np.arange(1500))
    network = learn(NAMES, examples, ListSettings(), random)
    scores = network.scores(table)
    assert np.corrcoef(scores.ravel(), truth.ravel())[0, 1] > 0.9
    assert network.importance[1] > 0.9
    # A typical list's scores are the logs of shares.
    assert np.median(np.exp(scores).sum(axis=1)) == pytest.approx(1, abs=0.2)


def test_a_few_lists_teach_nothing():
    examples = drawn(0)[0]._replace(users=np.arange(6))
    assert learn(NAMES, examples, ListSettings(), np.random.default_rng(0)) is None
