from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from jointwatch_operators.contract import parameter
from jointwatch_operators.networks.mahalanobis import RowAutoencoder, RowAutoencoderParameters

if TYPE_CHECKING:
    from jointwatch_operators.networks.modules.training import Network


class MlpAutoencoderParameters(RowAutoencoderParameters):
    widths: list[Annotated[int, Field(ge=1, le=1_024)]] = parameter(
        [64, 32, 16, 8],
        "The encoder's layers; the decoder mirrors all but the first. Keep the last well under the number of "
        "channels, or faults are rebuilt as faithfully as healthy rows.",
        min_length=1,
        max_length=8,
    )


class MlpAutoencoder(RowAutoencoder[MlpAutoencoderParameters]):
    """Rebuilds each row through a narrow, fully connected network, and scores the error's Mahalanobis distance.

    From the autoencoder paper, with its four layers in and three out; their widths are ours. Smooth the signal
    first, as the paper does. It keeps a network for each program, from 20,000 rows at most, and knows only the
    motion that it has seen.
    """

    name = "mlp-autoencoder"
    title = "MLP autoencoder"
    parameters = MlpAutoencoderParameters

    @classmethod
    def build(cls, params: MlpAutoencoderParameters, channels: int) -> Network:
        from jointwatch_operators.networks.modules.autoencoders import Dense

        return Dense(channels, params.widths)
