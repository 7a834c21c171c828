import numba
import numpy as np
import pytest
import torch

from dac_core.kernels.products import as_panels, multiply
from dac_core.kernels.vectors import load, store
from dac_core.models.cnn import network
from dac_core.models.cnn.network import fast_features, plain_features
from dac_core.models.cnn.pooling import pool, split_into_tiles
from dac_core.models.tokens import Batch


def values_and_gradients(features_of, trunk, batch):
    trunk.zero_grad()
    features = features_of(trunk, batch)
    features.backward(torch.randn(features.shape, generator=torch.Generator().manual_seed(0)))
    return [features.detach(), *(parameter.grad for parameter in trunk.parameters())]


@pytest.mark.parametrize(("widths", "filters"), [((3, 4, 5), 21), ((1, 7), 16), ((2,), 1)])
@pytest.mark.parametrize("lengths", [[0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0], [0], [1], [4500, 17], [40] * 13])
def test_values_and_gradients_equal_conv1d(make_trunk, make_reports, widths, filters, lengths):
    trunk, batch = make_trunk(widths=widths, filters=filters), Batch.of(make_reports(lengths))
    fast, plain = (values_and_gradients(form, trunk, batch) for form in (fast_features, plain_features))
    torch.testing.assert_close(fast, plain, atol=2e-5, rtol=1e-5)


def test_tied_windows_count_once(make_trunk):
    trunk, batch = make_trunk(), Batch.of([np.full(30, 7, dtype=np.int32)])
    fast, plain = (values_and_gradients(form, trunk, batch) for form in (fast_features, plain_features))
    torch.testing.assert_close(fast, plain, atol=2e-5, rtol=1e-5)


def test_edited_copies_in_a_row_pool_as_each_does_alone(make_trunk, make_reports):
    trunk, (report,) = make_trunk().frozen(), make_reports([110])
    tiles, places = split_into_tiles(trunk.weights, trunk.biases), np.arange(len(report))
    edited = [copy for at in places for copy in (report, np.where(places == at, 0, report), report[:at])]

    def pooled(reports):
        return np.array(pool(tiles, lambda index: tiles[index].table(trunk.embeddings), Batch.of(reports)))

    np.testing.assert_array_equal(pooled(edited), np.hstack([pooled([copy]) for copy in edited]))


def test_gradients_do_not_depend_on_the_number_of_cores(make_trunk, make_reports, monkeypatch):
    trunk, batch = make_trunk(), Batch.of(make_reports([40] * 13))
    results = []
    for workers in (1, 5):
        monkeypatch.setattr(network, "WORKERS", workers)
        results.append(values_and_gradients(fast_features, trunk, batch))
    torch.testing.assert_close(*results, atol=0, rtol=0)


@pytest.mark.parametrize("count", [0, 1, 5, 6, 7, 13])
@pytest.mark.parametrize("outputs", [1, 16, 37])
def test_the_product_equals_numpy(count, outputs):
    rows, weight = np.split(np.random.default_rng(0).standard_normal((count + outputs, 9), dtype=np.float32), [count])
    np.testing.assert_allclose(multiply(rows, as_panels(weight))[:, :outputs], rows @ weight.T, atol=1e-5)


def test_bounds_checks_cover_whole_vectors():
    copy_lanes = numba.njit(boundscheck=True)(
        lambda array, source, target: store(array, target, load(array, source, 16))
    )
    array = np.arange(20, dtype=np.float32)
    copy_lanes(array, 4, 0)
    assert array[:16].tolist() == list(range(4, 20))
    for source, target in [(5, 0), (0, 5), (-1, 0)]:
        with pytest.raises(IndexError):
            copy_lanes(array, source, target)
