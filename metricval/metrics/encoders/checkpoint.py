"""Read a checkpoint's tensors without executing any pickled code."""

import pickle
from collections import OrderedDict
from collections.abc import Mapping
from io import BufferedIOBase, BytesIO
from pathlib import Path
from typing import Any

import torch

_MAGIC_NUMBER = 0x1950A86A20F9469CFC6C
_STORAGE_DTYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
    "IntStorage": torch.int32,
    "ByteStorage": torch.uint8,
    "BoolStorage": torch.bool,
}


def load_checkpoint(source: Path | BytesIO) -> dict[str, Any]:
    if isinstance(source, Path) and source.suffix == ".safetensors":
        from safetensors.torch import load_file

        return load_file(source)
    try:
        with source.open("rb") if isinstance(source, Path) else source as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            if is_zip:
                return torch.load(file, map_location="cpu", weights_only=True)
            return _load_legacy_checkpoint(file)
    except pickle.UnpicklingError, EOFError:
        # torch's message would recommend executing the code.
        raise ValueError("it is corrupt, or contains code as well as tensors") from None


def select_by_prefix(tensors: Mapping[str, torch.Tensor], prefix: str) -> dict[str, torch.Tensor]:
    """Return the tensors whose names start with `prefix`, with the prefix removed."""
    return {name.removeprefix(prefix): tensors[name] for name in tensors if name.startswith(prefix)}


def _load_legacy_checkpoint(file: BufferedIOBase) -> dict[str, Any]:
    """Read the checkpoint format of torch before 1.6, which CheXbert uses.

    Recent torch releases load it only by executing pickled code. It is five pickles (magic number,
    protocol version, system information, the object, storage keys), then each storage's bytes.
    """
    storages: dict[str, torch.Tensor] = {}
    if _TensorUnpickler(file, storages).load() != _MAGIC_NUMBER:
        raise pickle.UnpicklingError
    _, _, checkpoint, keys = (_TensorUnpickler(file, storages).load() for _ in range(4))
    if set(keys) != set(storages):
        raise pickle.UnpicklingError
    for key in keys:
        element_count = int.from_bytes(file.read(8), "little")
        buffer = storages[key].view(torch.uint8).numpy()
        if element_count != len(storages[key]) or file.readinto(buffer) != len(buffer):
            raise pickle.UnpicklingError
    return checkpoint


class _TensorUnpickler(pickle.Unpickler):
    """Builds only containers and tensors, whose storages are filled later. It imports nothing."""

    def __init__(self, file: BufferedIOBase, storages: dict[str, torch.Tensor]) -> None:
        super().__init__(file, encoding="utf-8")
        self._storages = storages

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "collections", "OrderedDict":
                return OrderedDict
            case "torch._utils", "_rebuild_tensor_v2":
                return lambda data, offset, size, stride, *_: data.as_strided(size, stride, offset)
            case "torch._utils", "_rebuild_parameter":
                return lambda tensor, *_: tensor
            case "torch", _ if name in _STORAGE_DTYPES:
                return _STORAGE_DTYPES[name]
        raise pickle.UnpicklingError

    def persistent_load(self, pid: Any) -> torch.Tensor:
        _, dtype, key, _device, element_count, view = pid
        if view is not None:
            raise pickle.UnpicklingError
        if key not in self._storages:
            self._storages[key] = torch.empty(element_count, dtype=dtype)
        return self._storages[key]
