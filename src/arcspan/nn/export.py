"""From PyTorch modules to ONNX graphs whose linear layers multiply 8-bit integers.

Each row of activations gets its own scale. ONNX Runtime's own dynamic quantisation takes one scale
from the whole batch, which would let a sentence's neighbours change its parse.
"""

from __future__ import annotations

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from arcspan.store.weights import SCALE, Weights, quantise

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits; weights of 7 bits cannot overflow that.
_LEVELS = 63


def stored_weights(module: nn.Module, prefix: str = "") -> Weights:
    """The module's tensors, with its matrices quantised to 8 bits."""
    state = module.state_dict(prefix=prefix)
    return Weights.from_floats({name: tensor.cpu().numpy() for name, tensor in state.items()})


def store_seven_bits(module: nn.Module, prefix: str, weights: Weights) -> None:
    """Store the matrices of the module's linear layers anew, to multiply 8-bit activations."""
    for name, layer in module.named_modules():
        if isinstance(layer, nn.Linear):
            stored, matrix = f"{prefix}{name}.weight", layer.weight.detach().cpu().numpy()
            weights.tensors[stored], weights.tensors[stored + SCALE] = quantise(matrix, _LEVELS)


def load_weights(module: nn.Module, weights: Weights) -> None:
    module.load_state_dict({k: torch.tensor(v) for k, v in weights.floats().items()})


class _IntegerProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, scales: Tensor) -> Tensor:
        return inputs @ (weight.T * scales)

    @staticmethod
    def symbolic(graph: Any, inputs: Any, weight: Any, scales: Any) -> Any:
        def constant(value: float, dtype: torch.dtype = torch.float32) -> Any:
            return graph.op("Constant", value_t=torch.tensor(value, dtype=dtype))

        high, low = (graph.op(op, inputs, axes_i=[-1]) for op in ("ReduceMax", "ReduceMin"))
        largest = graph.op("Max", high, graph.op("Neg", low), constant(1e-9))
        step = graph.op("Mul", largest, constant(1 / 127))
        one, zero = constant(1), constant(128, torch.uint8)
        scaled = graph.op("Mul", inputs, graph.op("Reciprocal", step))
        integers = graph.op("QuantizeLinear", scaled, one, zero)
        columns = graph.op("Transpose", weight, perm_i=[1, 0])
        product = graph.op(
            "com.microsoft::MatMulIntegerToFloat", integers, columns, one, scales, zero
        )
        shape = [None] * (inputs.type().dim() or 3)
        product.setType(scales.type().with_sizes([*shape[:-1], weight.type().sizes()[0]]))
        return graph.op("Mul", product, step)


class _IntegerLinear(nn.Module):
    weight: Tensor
    weight_scale: Tensor

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight, scales = quantise(linear.weight.detach().numpy(), _LEVELS)
        self.register_buffer("weight", torch.from_numpy(weight))
        self.register_buffer("weight" + SCALE, torch.from_numpy(scales))
        self.bias = linear.bias
        self.out_features = linear.out_features

    def forward(self, inputs: Tensor) -> Tensor:
        product = _IntegerProduct.apply(inputs, self.weight, self.weight_scale)
        return product if self.bias is None else product + self.bias


def _trace(module: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> Any:
    """The ONNX model. All axes of the inputs are dynamic, except a float input's last one."""
    axes = {
        name: {axis: f"axis{axis}" for axis in range(value.ndim - value.is_floating_point())}
        for name, value in inputs.items()
    }
    buffer: Any = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            buffer,
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=17,
            do_constant_folding=False,
            custom_opsets={"com.microsoft": 1},
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def export_graph(
    module: nn.Module,
    prefix: str,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    weights: Weights,
) -> tuple[bytes, list[str]]:
    """Export a part of a model, whose tensors are those of `weights` that start with `prefix`.

    The graph holds no weights. Returns it and the names of the tensors that it refers to. Its
    linear layers are those that `store_seven_bits` has stored.
    """
    module = copy.deepcopy(module).cpu().eval()
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, _IntegerLinear(child))
    model, state = _trace(module, inputs, outputs), module.state_dict()
    graph = model.graph
    nodes = []
    external: dict[str, Any] = {}
    for name in [tensor.name for tensor in graph.initializer]:
        stored = prefix + name
        if state[name].is_floating_point() and stored + SCALE in weights:  # expanded at load
            parts = [stored, stored + SCALE]
            nodes.append(helper.make_node("DequantizeLinear", parts, [name], axis=0))
        else:
            parts = [stored]
            for node in graph.node:
                node.input[:] = [stored if given == name else given for given in node.input]
        external |= {part: weights.tensors[part] for part in parts}
    del graph.initializer[:]
    for name, array in external.items():
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = graph.initializer.add(
            name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL
        )
        tensor.external_data.add(key="location", value="weights.safetensors")
    nodes += list(graph.node)
    del graph.node[:]
    graph.node.extend(nodes)
    return model.SerializeToString(), list(external)
