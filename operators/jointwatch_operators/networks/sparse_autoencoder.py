from typing import TYPE_CHECKING

from jointwatch_operators.contract import parameter
from jointwatch_operators.networks.mahalanobis import RowAutoencoder, RowAutoencoderParameters
from jointwatch_operators.networks.settings import batch_parameter

if TYPE_CHECKING:
    from jointwatch_operators.networks.modules.training import Network


class SparseAutoencoderParameters(RowAutoencoderParameters):
    units: int = parameter(32, "The hidden layer's width. More fit a more varied program.", ge=1, le=1_024)
    active: float = parameter(0.05, "How active a unit should be on average, from 0 to 1.", gt=0, lt=1)
    sparsity: float = parameter(
        1.0, "The weight on keeping to that. At 0 the network may learn to copy anything.", ge=0, le=1_000
    )
    decay: float = parameter(0.001, "The weight on keeping weights small. Too high blurs the fit.", ge=0, le=1_000)
    batch_size: int = batch_parameter(32)


class SparseAutoencoder(RowAutoencoder[SparseAutoencoderParameters]):
    """Rebuilds each row through one sparsely active layer, and scores the error's Mahalanobis distance.

    The smallest of the autoencoder paper's three, and the one that it runs live. The loss is the paper's; the
    width and the weights, which its text does not give, are ours. Smooth the signal first. It keeps a network for
    each program, from 20,000 rows at most, and knows only the motion that it has seen.
    """

    name = "sparse-autoencoder"
    title = "Sparse autoencoder"
    parameters = SparseAutoencoderParameters

    @classmethod
    def build(cls, params: SparseAutoencoderParameters, channels: int) -> Network:
        from jointwatch_operators.networks.modules.autoencoders import Sparse

        return Sparse(channels, params.units, params.active, params.sparsity, params.decay)
