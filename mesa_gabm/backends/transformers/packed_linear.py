"""Linear layers for x86 CPUs that keep their weights in 16 bits and compute in float32.

Writing reads every weight for each token, so half the bytes take half the time. And torch's plain product
lays the weights out anew at each call, which is done once here.
"""

from functools import cached_property

import torch

# Half the step between float16's smallest numbers. A bfloat16 weight above 2**-17 is kept exactly.
_ROUNDING = 2**-25


class PackedLinear(torch.nn.Module):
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


def can_pack() -> bool:
    return (
        torch.backends.quantized.engine in ("x86", "fbgemm")
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and hasattr(torch.ops.quantized, "linear_dynamic_fp16")
    )


def pack_linear_layers(module: torch.nn.Module) -> None:
    """Replace the float32 layers on the CPU that lose nothing by it: those of a checkpoint in 16 bits."""
    for name, child in module.named_children():
        if type(child) is torch.nn.Linear and can_pack() and _fits_16_bits(child.weight.detach()):
            setattr(module, name, PackedLinear(child))
        else:
            pack_linear_layers(child)


def _fits_16_bits(weight: torch.Tensor) -> bool:
    if not weight.is_cpu or weight.dtype != torch.float32:
        return False
    # In parts, which stay in the processor's cache.
    return all(float((part - part.half()).abs().max()) <= _ROUNDING for part in weight.split(128))
