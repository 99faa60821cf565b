"""What stages hand to one another: a float network, and perhaps the integer model made from it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from stapes import model_file
from stapes.errors import StapesError
from stapes.files import write_file
from stapes.model import model_path, shipped_models
from stapes.model_file.layers import IntegerModel
from stapes.model_file.weights import FloatModel, encode_weights, load_weights
from stapes.training.network.modules import Network
from stapes.training.network.simulation import SimulatedModel
from stapes.training.recipe import names_a_file


@dataclass(frozen=True)
class Trained:
    """A stage that changes the float network drops the integer model, which no longer matches."""

    weights: FloatModel
    integer: IntegerModel | None = None

    @classmethod
    def load(cls, path: Path) -> "Trained":
        """Read ``NAME.safetensors``, and ``NAME.stapes`` if it lies beside it."""
        weights, integer = (
            load_weights(path.with_suffix(".safetensors")),
            path.with_suffix(".stapes"),
        )
        return cls(weights, model_file.decode(integer.read_bytes()) if integer.exists() else None)

    def save(self, path: Path) -> None:
        """Replace both files, so that they always belong together."""
        integer = model_file.encode(self.integer) if self.integer else None
        path.with_suffix(".stapes").unlink(missing_ok=True)
        write_file(path.with_suffix(".safetensors"), encode_weights(self.weights), force=True)
        if integer:
            write_file(path.with_suffix(".stapes"), integer, force=True)

    def module(self) -> Network | SimulatedModel:
        """The integer model if there is one, or else the float network."""
        return SimulatedModel(self.integer) if self.integer else Network.from_model(self.weights)

    def digest(self) -> str:
        """Changes when either model does."""
        integer = model_file.encode(self.integer) if self.integer else b""
        return hashlib.sha256(encode_weights(self.weights) + integer).hexdigest()[:16]


def find_weights(model: str, output: Path) -> Path:
    """A path as given. A name is looked for in the output folder, then among the shipped models."""
    if names_a_file(model):
        return Path(model).with_suffix(".safetensors")
    if (own := output / f"{model}.safetensors").exists():
        return own
    if model in shipped_models():
        return model_path(model).with_suffix(".safetensors")
    raise StapesError(
        f"no model {model!r} in {output} or among the shipped ones; train it first, or give the"
        " path of its .safetensors file"
    )
