"""Records torch's operations as nodes."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction
from torch.utils._python_dispatch import TorchDispatchMode

from pplc import _core
from pplc._errors import Line
from pplc.pyro import _aten
from pplc.pyro._capture import lines
from pplc.pyro._capture.graph import Node, Unsupported, library_node
from pplc.pyro._capture.memory import Geometry, Storage, geometry_of

aten = torch.ops.aten

#: Operations that read only the shape and the dtype of their first argument.
_SHAPE_ONLY = {
    *("copy", "fill", "zero", "normal_", "uniform_", "bernoulli_", "exponential_", "random_"),
    *("empty_like", "full_like", "ones_like", "rand_like", "randn_like", "zeros_like"),
    *("new_empty", "new_empty_strided", "new_full", "new_ones", "new_zeros"),
}
#: Operations whose result has a shape that depends on the numbers in their arguments.
_RAGGED = {
    "_unique",
    "_unique2",
    "bincount",
    "masked_select",
    "nonzero",
    "repeat_interleave",
    "unique_consecutive",
    "unique_dim",
}
#: Integers that a latent has been through these may be negative at other points.
_SIGNED = {"add", "mul", "neg", "rsub", "sub", "where"}
#: A constant of more elements is data, and stays out of the IR.
_LARGEST_LITERAL = 64


@dataclass(frozen=True)
class Guard:
    """What Python has seen of a tensor of data: its shape or, if there are any, its numbers."""

    node: Node
    numbers: torch.Tensor | None = None


@dataclass(frozen=True)
class _Traits:
    name: str
    writes: bool
    writes_elsewhere: bool
    is_random: bool
    reads_shape_only: bool


@functools.cache
def _traits_of(op: Any) -> _Traits:
    full = op.overloadpacket.__name__
    name = full if full.endswith("__") else full.removesuffix("_")
    written = [bool(a.alias_info and a.alias_info.is_write) for a in op._schema.arguments]
    writes = any(written[:1]) and torch.Tag.inplace_view not in op.tags
    is_random = torch.Tag.nondeterministic_seeded in op.tags
    return _Traits(name, writes, any(written[1:]), is_random, bool({name, full} & _SHAPE_ONLY))


def _on_a_copy(op: Callable[..., Any], first: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
    return op(first.clone(), *args, **kwargs)


def _address(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


class Recorder(TorchDispatchMode):
    """Knows the node of every tensor by its place in memory, which views and aliases share.

    It keeps all tensors alive, so that no place is used twice.
    """

    def __init__(self, params: Mapping[str, torch.Tensor]) -> None:
        super().__init__()
        #: The model's tensor arguments, and then the tensors that it has read from outside.
        self.inputs: list[tuple[Node, torch.Tensor]] = []
        #: Those of `params` that have been read.
        self.params: dict[str, tuple[Node, torch.Tensor]] = {}
        self.guards: list[Guard] = []
        #: The operations that draw, in order.
        self.draws: list[Node] = []
        self.failure: Unsupported | None = None
        self.is_paused = False
        self.has_floats = False
        #: If it is set, the line of every new node.
        self.line: Line | None = None
        #: Called with the write that a tensor shows, whenever one is read.
        self.on_written: Callable[[Node], None] = lambda _: None
        #: The nodes of torch.autograd.Function, whose derivatives are recorded after the run.
        self.custom: dict[BackwardCFunction, tuple[Node, torch.Tensor]] = {}
        self.sees_custom = True
        self.kept: list[torch.Tensor] = []
        self._storages: dict[int, Storage] = {}
        self._views_of_custom: dict[int, Node] = {}
        self._detached: dict[Node, Node] = {}
        self._store = {(_address(p), geometry_of(p)): (name, p) for name, p in params.items()}

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise the first operation would import Dynamo, which takes over a second."""
        return False

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        outer, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = outer

    def fail(self, reason: str) -> None:
        """The model runs on unrecorded, since an exception could leave its state half made."""
        self.failure = self.failure or Unsupported(
            reason, self.line or lines.user_line(), is_final=True
        )

    def register(self, tensor: torch.Tensor, node: Node, is_outside: bool = False) -> Node:
        self.kept.append(tensor)
        self.has_floats |= tensor.dtype == torch.float32
        if storage := self._storages.get(_address(tensor)):
            storage.views[geometry_of(tensor)] = node
        else:
            self._storages[_address(tensor)] = Storage(tensor, node, is_outside)
        return node

    def add_input(self, tensor: torch.Tensor, is_outside: bool) -> Node:
        node = Node("input", tensor)
        node.inputs = 1 << len(self.inputs)
        self.inputs.append((node, tensor))
        return self.register(tensor, node, is_outside)

    def is_outside(self, tensor: torch.Tensor) -> bool:
        return self._storages[_address(tensor)].is_outside

    def node_of(self, tensor: torch.Tensor) -> Node:
        """A tensor that autograd does not follow is detached, whatever has made it so."""
        node = self._attached(tensor)
        return node if tensor.requires_grad or not node.is_smooth else self._detach(node)

    def _detach(self, node: Node) -> Node:
        if node not in self._detached:
            detached = self._detached[node] = library_node(_core.detach, node.line, node)
            detached.shape, detached.dtype, detached.is_smooth = node.shape, node.dtype, False
        return self._detached[node]

    def note_escape(self, tensor: torch.Tensor, how: str) -> None:
        """Python has looked at the numbers in a tensor."""
        node = self._attached(tensor)
        if lines.is_checking():
            return
        if node.is_latent:
            self.fail(f"a number that depends on a latent or a param leaves torch, by {how}")
        elif node.is_random:
            self.fail(f"a random number leaves torch, by {how}")
        elif node.inputs:
            with self.paused():
                self.guards.append(Guard(node, tensor.detach().clone()))

    def _attached(self, tensor: torch.Tensor) -> Node:
        if self.sees_custom and id(tensor) in self._views_of_custom:
            return self._views_of_custom[id(tensor)]
        node = self._contents(tensor)
        backward = tensor.grad_fn if self.sees_custom and node.is_latent else None
        if not isinstance(backward, BackwardCFunction):
            return node
        if backward not in self.custom:
            custom = Node(type(backward).__name__, tensor, node.line).reads(node)
            custom.is_smooth = True
            self.custom[backward] = custom, tensor
        if tensor.output_nr != 0:
            self.fail("a torch.autograd.Function has several results")
        return self.custom[backward][0]

    def _contents(self, tensor: torch.Tensor) -> Node:
        storage, geometry = self._storages.get(_address(tensor)), geometry_of(tensor)
        if storage is None or (storage.is_outside and geometry not in storage.views):
            return self._from_outside(tensor, geometry)
        if storage.dtype != tensor.dtype:
            self.fail("it has complex numbers, or views a tensor as another dtype")
            return storage.sources[0]
        if write := storage.last_write(geometry):
            self.on_written(write)
        return storage.read(geometry, self._emit)

    def _from_outside(self, tensor: torch.Tensor, geometry: Geometry) -> Node:
        if (place := (_address(tensor), geometry)) not in self._store:
            return self.add_input(tensor, is_outside=True)
        name, param = self._store[place]
        node = Node("param", param)
        node.is_latent, node.is_smooth = True, param.requires_grad
        self.params[name] = node, param
        return self.register(param, node, is_outside=True)

    def _constant(self, tensor: torch.Tensor) -> Node:
        with self.paused():
            value = tensor.detach().clone()
        node = Node("constant", value)
        node.op = lambda: value
        if value.numel() <= _LARGEST_LITERAL and not value.is_complex():
            node.rule = lambda: _aten.from_torch(value)
        return node

    def _emit(
        self, op: Any, shape: Sequence[int], dtype: torch.dtype, /, *args: Any, **kwargs: Any
    ) -> Node:
        """A node that the model has not asked for. A tensor among its arguments is a constant."""
        node = Node(_traits_of(op).name, line=self.line or lines.user_line())
        node.shape, node.dtype, node.op = tuple(shape), dtype, op
        node.rule = _aten.rule_for(node.name, node.shape)
        given = (self._constant(a) if isinstance(a, torch.Tensor) else a for a in args)
        return node.reads(*given, **kwargs)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if self.is_paused or self.failure:
            return op(*args, **kwargs)
        name = _traits_of(op).name
        if name == "masked_select" and args[0].shape == args[1].shape:
            op, name, args = aten.index.Tensor, "index", (args[0], [args[1]])
        if name in ("index", "index_put"):
            args = args[0], self._plain_indices(name, *args, **kwargs), *args[2:]
        return self._record(op, *args, **kwargs)

    def _plain_indices(
        self,
        name: str,
        x: torch.Tensor,
        indices: Sequence[torch.Tensor | None],
        *rest: Any,
        **_: Any,
    ) -> list[torch.Tensor | None]:
        """Positions from 0, in place of masks and of those that count from the end."""
        first = indices[0]
        if name == "index_put" and len(indices) == 1 and first is not None:
            is_fill = rest[0].numel() == 1 and not any(rest[1:])
            if first.dtype == torch.bool and is_fill:
                return [first]
        plain: list[torch.Tensor | None] = []
        for index in indices:
            if index is None:
                plain.append(None)
            elif index.dtype in (torch.bool, torch.uint8):
                plain += self._record(aten.unbind.int, self._record(aten.nonzero.default, index), 1)
            else:
                node, size = self._attached(index), x.shape[len(plain)]
                wraps = (node.is_latent and node.name in _SIGNED) or bool((index < 0).any())
                plain.append(self._record(aten.remainder.Scalar, index, size) if wraps else index)
        return plain

    def _record(self, op: Any, /, *args: Any, **kwargs: Any) -> Any:
        traits = _traits_of(op)
        if traits.name == "lift_fresh":
            self.register(args[0], self._constant(args[0]))
            return op(*args)
        tensors = [
            t
            for a in (*args, *kwargs.values())
            for t in (a if isinstance(a, (list, tuple)) else (a,))
            if isinstance(t, torch.Tensor)
        ]
        if traits.writes_elsewhere or not all(
            t.is_cpu and t.layout == torch.strided for t in tensors
        ):
            self.fail(f"'{traits.name}' has an `out`, or a tensor that is sparse or not on the CPU")
            return op(*args, **kwargs)
        if op.is_view or torch.Tag.inplace_view in op.tags:
            return self._record_view(op, args, kwargs)

        def nodes(value: Any) -> Any:
            if isinstance(value, (list, tuple)):
                return [nodes(part) for part in value]
            return self.node_of(value) if isinstance(value, torch.Tensor) else value

        if traits.reads_shape_only:
            like = args[0]
            blank = self._emit(
                aten.zeros.default, like.shape, like.dtype, like.shape, dtype=like.dtype
            )
            given = [blank, *nodes(args[1:])]
        else:
            given = nodes(args)
        named = {key: nodes(value) for key, value in kwargs.items()}
        result = op(*args, **kwargs)
        if result is None:
            return None
        if isinstance(result, (bool, int, float, complex)):
            for tensor in tensors:
                self.note_escape(tensor, "a branch or a conversion")
            return result

        node = self._node(op, result, given, named)
        if traits.writes:
            node.op = functools.partial(_on_a_copy, op)
            self._write(args[0], node)
            return result
        for part, tensor in self._results(node, result):
            self.register(tensor, part)
            if traits.name in _RAGGED and (part.is_latent or part.is_random):
                self.fail(f"a shape depends on a latent or on a draw, by '{traits.name}'")
            elif traits.name in _RAGGED:
                self.guards.append(Guard(part))
        return result

    def _record_view(self, op: Any, args: Any, kwargs: Any) -> Any:
        base = args[0]
        storage = self._storages.get(_address(base))
        # After a write, a view is put together only if it is read.
        if storage and len(storage.sources) > 1:
            return op(*args, **kwargs)
        parent = self._attached(base)
        storage = self._storages[_address(base)]
        is_custom = id(base) in self._views_of_custom or parent is not self._contents(base)
        result = op(*args, **kwargs)
        node = self._node(op, result, [parent, *args[1:]], kwargs)
        if torch.Tag.inplace_view in op.tags:
            node.op = functools.partial(_on_a_copy, op)
        if node.rule or storage.is_outside:
            for part, tensor in self._results(node, result):
                if is_custom:
                    self.kept.append(tensor)
                    self._views_of_custom[id(tensor)] = part
                elif geometry_of(tensor) in storage.views:
                    self.kept.append(tensor)
                else:
                    self.register(tensor, part)
        return result

    def _node(self, op: Any, result: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Node:
        traits = _traits_of(op)
        like = result if isinstance(result, torch.Tensor) else None
        node = Node(traits.name, like, self.line or lines.user_line()).reads(*args, **kwargs)
        node.op = op
        if traits.is_random:
            node.is_random = True
            if not node.is_latent:
                self.draws.append(node)
        elif not any(part.dtype and part.dtype.is_complex for part in (node, *node.parents)):
            node.rule = _aten.rule_for(traits.name, node.shape)
        return node

    @staticmethod
    def _results(node: Node, result: Any) -> Iterator[tuple[Node, torch.Tensor]]:
        if isinstance(result, torch.Tensor):
            yield node, result
            return
        for position, tensor in enumerate(result):
            if tensor is not None:
                part = Node(node.name, tensor, node.line).reads(node, position)
                part.op = operator.getitem
                part.rule = _aten.result_at if node.rule else None
                yield part, tensor

    def _write(self, tensor: torch.Tensor, node: Node) -> None:
        storage = self._storages.get(_address(tensor))
        if storage is None or storage.is_outside:
            self.fail("it writes to a tensor that outlives the call")
        elif id(tensor) in self._views_of_custom or isinstance(tensor.grad_fn, BackwardCFunction):
            self.fail("it writes to the result of a torch.autograd.Function")
        else:
            if not (tensor.requires_grad and torch.is_grad_enabled()):
                node = self._unseen_by_autograd(storage, tensor, node)
            self.kept.append(tensor)
            storage.write(geometry_of(tensor), node)

    def _unseen_by_autograd(self, storage: Storage, tensor: torch.Tensor, new: Node) -> Node:
        """A write through `.data` changes the numbers, and leaves their gradient as it was."""
        if not storage.is_smooth:
            return new
        old, kind = storage.read(geometry_of(tensor), self._emit), (new.shape, tensor.dtype)
        change = self._detach(self._emit(aten.sub.Tensor, *kind, new, old))
        return self._emit(aten.add.Tensor, *kind, old, change)
