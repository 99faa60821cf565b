"""The whole detector, from raw audio to the live probability, as tensor operations.

The network is the model file's own, so it is the one that was calibrated and scored.
"""

from functools import partial
from math import prod

import numpy as np

from stapes.export.graph import convolutions, frontends, matrices, wiring
from stapes.export.graph.convolutions import LayerFunction
from stapes.export.graph.history import History
from stapes.export.graph.tensors import Operations, State, Tensor
from stapes.model_file.layers import IntegerModel


class Twin:
    """Takes one step of each stream of a batch, or several ``steps`` of one causal stream.

    ``layer`` replaces the float arithmetic of each layer.
    """

    def __init__(
        self, model: IntegerModel, steps: int = 1, layer: LayerFunction | None = None
    ) -> None:
        self._frontend, self._layers = model.frontend, wiring.convolutions(model)
        self._steps, self._layer = steps, layer
        self._sizes = frontends.state_sizes(model.frontend)
        self._history = None
        if model.causal and layer is None:
            head_size = sum(self._sizes.values())
            self._history = History([x for x in self._layers if x.history], steps, head_size)
            if spare := self._history.head_size - head_size:
                self._sizes["spare"] = spare
        else:
            self._sizes |= convolutions.state_sizes(self._layers)
        self.state_shape = self._history.shape if self._history else (1, sum(self._sizes.values()))
        self.state_size = prod(self.state_shape)

    def run(self, ops: Operations, audio: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """As ``run_shaped``, with a state of (batch, size), or none if that size is 0."""
        if not self.state_size:
            return self._convolve(ops, audio, State(ops, None, {})), None
        probability, state = self.run_shaped(ops, audio, ops.reshape(state, *self.state_shape))
        return probability, ops.reshape(state, self.state_size)

    def run_shaped(
        self, ops: Operations, audio: Tensor, state: Tensor, running: bool = False
    ) -> tuple[Tensor, Tensor]:
        """For samples from -1 to 1, the newest step's probability and the next state.

        ``running`` promises that the state is not a fresh one.
        """
        if self._history is None:
            parts = State(ops, ops.reshape(state, self.state_size), self._sizes, running)
            probability = self._convolve(ops, audio, parts)
            return probability, ops.reshape(ops.join(parts.following()), *self.state_shape)
        parts = State(ops, self._history.head(ops, state), self._sizes, running)
        codes, totals = self._codes(ops, audio, parts), partial(self._history.totals, ops, state)
        logit, inputs = matrices.logit(ops, self._layers, codes, self._steps, totals)
        next_state = self._history.following(ops, state, parts.following(), inputs)
        return ops.apply("sigmoid", logit), next_state

    def _codes(self, ops: Operations, audio: Tensor, state: State) -> Tensor:
        samples = ops.apply("round", ops.without_nan(ops.clip(audio * 32768, -32768, 32767)))
        return frontends.features(ops, self._frontend, samples, state, self._steps)

    def _convolve(self, ops: Operations, audio: Tensor, state: State) -> Tensor:
        shape = self._frontend.frames, self._frontend.features
        codes = ops.reshape(self._codes(ops, audio, state), *shape)
        logit = convolutions.logit(ops, self._layers, codes, state, self._layer)
        probability = ops.apply("sigmoid", logit)
        if self._frontend.name != "window":
            return ops.split(probability, [1] * self._steps, 0)[-1]
        largest = ops.largest(ops.apply("abs", ops.reshape(codes, prod(shape))))
        return probability * ops.apply("sign", largest)  # All-zero features are digital silence.

    def weight_bytes(self, weight_type: str) -> int:
        """Of the layers' weights and biases."""
        weights = sum(
            np.size(values)
            for step in self._layers
            for values in (step.layer.weights, step.layer.skip_weights)
            if values is not None
        )
        biases = sum(step.channels for step in self._layers)
        return int(weights * np.dtype(weight_type).itemsize + 4 * biases)

    def interface(self, weight_type: str) -> dict[str, object]:
        """Describe the graph's inputs, outputs and weights for the JSON file."""

        def port(name: str, size: int, **more: object) -> dict[str, object]:
            return {"name": name, "dtype": "float32", "shape": ["batch", size], **more}

        inputs = [port("audio", self._frontend.step_samples, range=[-1, 1])]
        outputs = [port("probability", 1, range=[0, 1])]
        if self.state_size:
            inputs.append(port("state", self.state_size, initial=0, fed_from="next_state"))
            outputs.append(port("next_state", self.state_size))
        return {
            "inputs": inputs,
            "outputs": outputs,
            "weight_type": weight_type,
            "weight_bytes": self.weight_bytes(weight_type),
        }
