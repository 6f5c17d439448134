"""A stand-in for a GPU. Its tensors compute on the CPU but claim another device.

As on a GPU, they cannot be mixed with CPU tensors or read by NumPy. Waits for it are counted.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map

DEVICE = torch.device("meta")
aten = torch.ops.aten
TAKE_CPU_INDICES = (aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_)
WAIT = (aten._local_scalar_dense, aten.nonzero, aten._unique2, aten.unique_dim, aten.bincount)


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        layout = (
            {}
            if inner.is_sparse
            else {"strides": inner.stride(), "storage_offset": inner.storage_offset()}
        )
        tensor = cls._make_wrapper_subclass(
            cls, inner.shape, dtype=inner.dtype, device=DEVICE, **layout
        )
        tensor.inner = inner
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, arguments=(), options=None):
        return Operations().__torch_dispatch__(operation, types, arguments, options)

    def tolist(self):
        return self.cpu().tolist()


class Operations(TorchDispatchMode):
    waits = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options, kind = dict(options or {}), operation.overloadpacket
        tensors = [
            one for one in tree_leaves((arguments, options)) if isinstance(one, torch.Tensor)
        ]
        there = any(isinstance(one, Elsewhere) for one in tensors)
        here = [one for one in tensors if not isinstance(one, Elsewhere) and one.ndim]
        if kind in TAKE_CPU_INDICES and isinstance(arguments[0], Elsewhere):
            self.waits += bool(here)
            here = [one for one in here if one.is_floating_point()]
        if there and here and kind is not aten.copy_:
            raise RuntimeError(f"{operation} got tensors on two devices")
        stays = (options.get("device") or (DEVICE if there else None)) == DEVICE
        self.waits += there and (kind in WAIT or not stays)
        if options.get("device"):
            options["device"] = torch.device("cpu")
        inner = tree_map(lambda x: x.inner if isinstance(x, Elsewhere) else x, (arguments, options))
        result = operation(*inner[0], **inner[1])
        if not stays or (kind is aten.copy_ and not isinstance(arguments[0], Elsewhere)):
            return result
        result = tree_map(lambda x: Elsewhere(x) if isinstance(x, torch.Tensor) else x, result)
        return (
            return_and_correct_aliasing(operation, arguments, options, result) if there else result
        )


class Constructors(TorchFunctionMode):
    """PyTorch makes tensors of Python values without dispatching, and `meta` drops them."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        if function in (torch.tensor, torch.as_tensor) and options.get("device") == DEVICE:
            return function(*arguments, **options | {"device": "cpu"}).to(DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            tensor, index, *value = arguments
            parts = index if isinstance(index, tuple) else (index,)
            index = tuple(
                torch.tensor(p, dtype=torch.long) if isinstance(p, list | range) else p
                for p in parts
            )
            arguments = (
                tensor,
                index,
                *(torch.tensor(v) if isinstance(v, float) else v for v in value),
            )
        return function(*arguments, **options)


@contextmanager
def moved(model):
    """The model is on the stand-in within this, and what is yielded counts the waits."""
    twins = {id(p): torch.nn.Parameter(Elsewhere(p.detach().clone())) for p in model.parameters()}
    for module in model.modules():
        for name, parameter in list(module.named_parameters(recurse=False)):
            setattr(module, name, twins[id(parameter)])
        for name, buffer in list(module.named_buffers(recurse=False)):
            setattr(module, name, Elsewhere(buffer))
    with Constructors(), Operations() as operations:
        yield operations
