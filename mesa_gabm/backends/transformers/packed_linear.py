"""Linear layers for x86 CPUs, whose weights are laid out once. Torch's plain product does that at each call."""

from functools import cached_property

import torch

# Half the step between float16's smallest numbers. A bfloat16 weight above 2**-17 is kept exactly.
_ROUNDING = 2**-25
_USUAL_ROWS = 64


class HalvedLinear(torch.nn.Module):
    """Keeps 16 bits and computes in float32. Writing reads every weight for each token, so this halves its time."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        self._packed = torch.ops.quantized.linear_prepack_fp16(layer.weight, layer.bias)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return torch.ops.quantized.linear_dynamic_fp16.default(states, self._packed)

    @cached_property
    def weight(self) -> torch.Tensor:
        """For the few architectures that read a layer's weights themselves."""
        return torch.ops.quantized.linear_unpack_fp16(self._packed)[0]


class PackedLinear(torch.nn.Module):
    """Keeps the weights' own precision."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.bias = layer.bias
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise.default(states, self._packed, self.bias, "none", [], "")

    @cached_property
    def weight(self) -> torch.Tensor:
        return self._packed.to_dense()


def can_pack() -> bool:
    # Neither kernel is a lasting part of torch's interface. Without them, the plain layers stay.
    return (
        torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and torch.backends.quantized.engine in ("x86", "fbgemm")
        and hasattr(torch.ops.quantized, "linear_dynamic_fp16")
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
    )


def pack_linear_layers(module: torch.nn.Module) -> None:
    """Replace the plain layers on the CPU by faster ones that compute the same."""
    for name, child in module.named_children():
        if type(child) is torch.nn.Linear and child.weight.is_cpu and can_pack():
            setattr(module, name, _fastest(child))
        else:
            pack_linear_layers(child)


def _fastest(layer: torch.nn.Linear) -> torch.nn.Module:
    weight = layer.weight.detach()
    if weight.dtype == torch.float32:
        # In parts, which stay in the processor's cache.
        fits = all(float((part - part.half()).abs().max()) <= _ROUNDING for part in weight.split(128))
        return HalvedLinear(layer) if fits else PackedLinear(layer)
    if weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return PackedLinear(layer)
    return layer
