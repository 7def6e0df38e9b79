"""The autoencoder paper's score: the Mahalanobis distance of a row's reconstruction error from the healthy ones."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from jointwatch.tables import Floats
from jointwatch_operators.contract import Training
from jointwatch_operators.detectors.base import RowDetector, RowParameters
from jointwatch_operators.kernels.statistics import ratio
from jointwatch_operators.networks.runtime import Runtime
from jointwatch_operators.networks.settings import FAMILY, NetworkParameters, epochs_parameter
from jointwatch_operators.parts.learning import spaced

if TYPE_CHECKING:
    from jointwatch_operators.networks.modules.training import Network

_LEAST_VARIANCE = 1e-5
_MOST_ROWS = 20_000


def fit_autoencoder(
    build: Callable[[], Network], examples: Floats, params: NetworkParameters, training: Training
) -> dict[str, Any]:
    """Train on rows or windows, and learn how the errors that are left vary together."""
    from jointwatch_operators.networks.modules.training import train

    network = train(build, [examples], examples, params, training)
    errors = (examples - Runtime().run(network, examples)).reshape(-1, examples.shape[-1])
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(errors, rowvar=False)))
    whitening = axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))
    return {"network": network, "mean_error": errors.mean(axis=0), "whitening": whitening}


def squared_distances(runtime: Runtime, model: dict[str, Any], examples: Floats) -> Floats:
    """Each row's squared distance, split by its channels' plain errors: whitened ones blame a fault's neighbours."""
    errors = examples - runtime.run(model["network"], examples) - model["mean_error"]
    distances = ((errors @ model["whitening"]) ** 2).sum(axis=-1, keepdims=True)
    return ratio(distances * errors**2, (errors**2).sum(axis=-1, keepdims=True))


class RowAutoencoderParameters(NetworkParameters, RowParameters):
    epochs: int = epochs_parameter(50)


class RowAutoencoder[P: RowAutoencoderParameters](RowDetector[P]):
    family = FAMILY
    needs_torch = True

    @classmethod
    def build(cls, params: P, channels: int) -> Network:
        raise NotImplementedError

    @classmethod
    def fit_rows(cls, params: P, rows: Floats, training: Training) -> dict[str, Any]:
        rows = rows[spaced(len(rows), _MOST_ROWS)]
        return fit_autoencoder(lambda: cls.build(params, rows.shape[1]), rows, params, training)

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime()

    def squares(self, model: dict[str, Any], rows: Floats) -> Floats:
        return squared_distances(self.runtime, model, rows) if len(rows) else rows
