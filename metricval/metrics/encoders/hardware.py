"""The device and precision of a model, and the fastest linear layer for them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch

from metricval.errors import InputError


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    @classmethod
    def select(cls, device: str | None, precision: str) -> Hardware:
        selected = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        counters = {"cuda": torch.cuda.device_count, "mps": torch.backends.mps.is_available}
        if selected.type in counters and (selected.index or 0) >= counters[selected.type]():
            raise InputError(f'The device {selected} is not available. Set `device="cpu"`.')
        return cls(selected, getattr(torch, precision))

    @contextmanager
    def set_precision(self) -> Iterator[None]:
        """Enforce the signature's precision, and convert device errors to `InputError`.

        A training loop often enables autocast or TF32, which would change the scores, including
        those written to the cache.
        """
        with ExitStack() as stack:
            for device_type in {"cpu", self.device.type}:
                stack.enter_context(torch.autocast(device_type, enabled=False))
            for backend in (torch.backends.cuda.matmul, torch.backends.mkldnn.matmul):
                if (precision := backend.fp32_precision) not in ("none", "ieee"):
                    stack.callback(setattr, backend, "fp32_precision", precision)
                    backend.fp32_precision = "ieee"
            try:
                yield
            except torch.OutOfMemoryError:
                message = f'{self.device} is out of memory. Free memory, or set `device="cpu"`.'
                raise InputError(message) from None
            except torch.AcceleratorError as error:
                reason = str(error).partition("\n")[0]
                raise InputError(f'{self.device} failed ({reason}). Set `device="cpu"`.') from error

    def convert_linear(self, layer: torch.nn.Linear, activation: str = "none") -> InferenceLinear:
        return InferenceLinear(layer, activation, self)

    def has_onednn(self) -> bool:
        if self.device.type != "cpu" or not torch.backends.mkldnn.is_available():
            return False
        if not hasattr(torch.ops.mkldnn, "_linear_pointwise"):
            return False
        return self.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()


class InferenceLinear(torch.nn.Module):
    """A linear layer and its activation (`none`, `relu` or `gelu`), for inference.

    On a CPU it runs on oneDNN, through the operators that `torch.compile` uses: torch's default
    BLAS is half as fast on AMD processors.
    """

    def __init__(self, layer: torch.nn.Linear, activation: str, hardware: Hardware) -> None:
        super().__init__()
        self._activation = activation
        self._uses_onednn = hardware.has_onednn()
        self._bias = layer.bias.detach().to(hardware.device, hardware.dtype)
        self._weight = layer.weight.detach().to(hardware.device, hardware.dtype)
        if self._uses_onednn:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, 1024)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = inputs.to(self._bias.dtype)
        if self._uses_onednn:
            algorithm = "none" if self._activation == "gelu" else ""
            return torch.ops.mkldnn._linear_pointwise(
                inputs, self._weight, self._bias, self._activation, [], algorithm
            )
        outputs = torch.nn.functional.linear(inputs, self._weight, self._bias)
        if self._activation == "none":
            return outputs
        return getattr(torch.nn.functional, self._activation)(outputs)
