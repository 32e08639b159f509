import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchctl import InputError
from benchctl.data.dataset import load_dataset
from benchctl.data.part import Reading
from benchctl.data.split import Holdout, SplitPlan
from benchctl.data.splitter import Splitter, stratified_sample
from benchctl.experiment.split_plan import _resolved_scale
from benchctl.model.scaling import Scaling, Spread
from tests.support import blobs, write_rows


def pooled(train, test=None, positive=None):
    return load_dataset("", train, Reading(test=test, positive=positive))


def test_a_split_is_stratified_and_seeded(toy):
    dataset, _ = pooled(toy)
    train, test, _ = SplitPlan("", 1, "random", Holdout(0.25)).rows(dataset)
    assert_array_equal(np.sort([*train, *test]), np.arange(240))
    assert (len(test), np.sum(dataset.y[test] > 0)) == (60, 24)
    assert_array_equal(test, SplitPlan("", 1, "random", Holdout(0.25)).rows(dataset)[1])
    assert set(test) != set(SplitPlan("", 2, "random", Holdout(0.25)).rows(dataset)[1])


@pytest.mark.parametrize("scale", ["standard", "minmax", "maxabs"])
def test_scaling_sees_neither_test_rows_nor_reserved_negatives(toy, scale):
    dataset, X = pooled(toy)
    plan = SplitPlan("", 0, "random", Holdout(1 / 3), scale, reserve_negatives=True)
    before = plan.make(dataset, X)
    X[np.concatenate(plan.rows(dataset)[1:])] *= 100
    assert_array_equal(plan.make(dataset, X).X, before.X)
    assert len(before.X_reserved) == np.sum(before.y < 0) == 48


def test_scalers_meet_their_definitions_and_pass_a_constant_column():
    X = np.array([[1.0, 5, -4], [2, 5, 0], [3, 5, 2]])
    assert_allclose(fitted("minmax", X)(X.copy()), [[-1, 0, -1], [0, 0, 1 / 3], [1, 0, 1]])
    assert_allclose(fitted("maxabs", X)(X.copy()), X / [3, 5, 4])
    assert_allclose(fitted("standard", X)(X.copy()).std(axis=0), [1, 0, 1])


def test_auto_leaves_binary_data_alone_and_wide_data_sparse(rng):
    choices = []
    for X in (rng.integers(2, size=(20, 9)), rng.random((20, 1000)), rng.random((20, 1001))):
        dataset, _ = pooled(write_rows("data", X, np.resize([1, -1], 20)))
        choices.append(_resolved_scale("auto", dataset, np.arange(20), False))
    assert choices == ["none", "standard", "maxabs"]


def test_a_rare_class_reaches_every_sample_and_fold(rng):
    y = np.r_[-np.ones(1000), 1, 1]
    assert np.sum(y[stratified_sample(y, 20, rng)] > 0) == 2
    assert [np.sum(y[held] > 0) for _, held in Splitter(y).inner_folds(5, rng)] == [1, 1]


def test_a_named_class_stands_against_the_rest():
    dataset, _ = pooled("digits", positive=8)
    assert (np.sum(dataset.y > 0), dataset.positive) == (174, 8)
    with pytest.raises(InputError, match="no training row has the positive label 11"):
        pooled("digits", positive=11)


def test_a_test_label_unseen_in_training_is_refused(toy):
    X, y = blobs()
    with pytest.raises(InputError, match=r"test:\d+: label 0 does not occur"):
        pooled(toy, write_rows("test", X, np.maximum(y, 0)))


def test_values_whose_squares_overflow_are_refused():
    with pytest.raises(InputError, match="huge:2: a value is beyond"):
        pooled(write_rows("huge", [[1], [1e200]], [1, -1]))


def fitted(kind, X, n_blocks=2):
    return Scaling.fit(kind, [Spread.of(block, kind) for block in np.array_split(X, n_blocks)])


@pytest.mark.parametrize("n_blocks", [1, 7])
def test_blocks_give_the_mean_and_deviation_of_all_rows(n_blocks):
    X = np.sort(np.random.default_rng(0).normal(size=(100, 3)), axis=0) * [1, 1e-200, 1] + [
        0,
        0,
        1e9,
    ]
    scaling, exact = fitted("standard", X, n_blocks), X.astype(np.longdouble) * [1, 1e200, 1]
    assert_allclose(scaling.origin * [1, 1e200, 1], exact.mean(axis=0).astype(float), rtol=1e-12)
    assert_allclose(scaling.unit * [1, 1e200, 1], exact.std(axis=0).astype(float), rtol=1e-7)
