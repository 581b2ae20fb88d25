"""Binds keyword arguments to what a shader declares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._pictures import Texture, as_array, as_texels
from ._values import Block, leaves, numbers
from .errors import InputError

OPERANDS = {"color_filter": ["src"], "blender": ["src", "dst"]}


class Interface:
    """A program, and its inputs by name."""

    def __init__(self, program: _native.Program) -> None:
        self.program = program
        self.kind = program.kind()
        self.uniforms = {field.name: field for field in program.uniforms()}
        self.resources = program.resources()
        self.operands = OPERANDS.get(self.kind, [])
        self.pictures = {own.name: own for own in self.resources if own.role != "block"}
        self.blocks: dict[str, Block] = {}
        for resource in self.resources:
            if resource.role == "block":
                self.blocks[resource.name] = block = Block(resource)
                # A block of one member also goes by that member's name.
                members = {field.name.partition("[")[0] for field in resource.fields}
                if len(members) == 1 and not members & self.uniforms.keys():
                    self.blocks.setdefault(members.pop(), block)

    def declares(self, name: str) -> bool:
        return name in self.uniforms or name in self.pictures or name in self.blocks

    def by_name(self, role: str, given: Mapping[int | str, Any]) -> dict[str, Any]:
        """Blocks or images by name, of which some were given by `binding` number."""
        return {
            key if isinstance(key, str) else self._name_at(role, key): value
            for key, value in given.items()
        }

    def _name_at(self, role: str, binding: int) -> str:
        alike = [own for own in self.resources if own.role == role]
        names = [own.name for own in alike if own.binding == binding]
        if len(names) != 1:
            known = ", ".join(f"{own.name} (binding {own.binding})" for own in alike) or "none"
            problem = "several" if names else "no"
            raise InputError(f"binding {binding} has {problem} {role}s; the shader has {known}")
        return names[0]

    def unknown(self, name: str) -> InputError:
        known = [f"{own.name} ({own.type_name})" for own in self.uniforms.values()]
        known += [f"{own.name} ({own.role})" for own in self.resources] + self.operands
        return InputError(f"the shader has no input `{name}`; it has {', '.join(known) or 'none'}")


class Effect:
    """A shader or function, with the inputs that it has been given for every run."""

    _inputs: Mapping[str, Any]

    def _interface(self) -> Interface:
        raise NotImplementedError


class Binding:
    """The inputs of one run. A picture that may overlap `target` is read from a copy."""

    __slots__ = ("_copies", "_interface", "_target", "native", "size")

    def __init__(
        self, interface: Interface, inputs: Mapping[str, Any], target: NDArray[Any] | None = None
    ) -> None:
        self.native = _native.Inputs(interface.program)
        self.size: tuple[int, int] | None = None
        self._interface, self._target = interface, target
        self._copies: list[tuple[NDArray[Any], NDArray[Any]]] = []
        for name, value in inputs.items():
            self._bind(name, value)

    def write_back(self) -> None:
        """Gives the caller's arrays what the shader wrote to copies of them."""
        for original, copy in self._copies:
            original[...] = copy

    def _bind(self, name: str, value: Any) -> None:
        interface = self._interface
        if field := interface.uniforms.get(name):
            self.native.uniform(name, numbers(name, value, field))
        elif block := interface.blocks.get(name):
            self._bind_block(block, value)
        elif name in interface.pictures or name in interface.operands:
            self._bind_paint(name, value, interface.pictures.get(name))
        else:
            self._bind_parts(name, value)

    def _bind_parts(self, name: str, value: Any) -> None:
        """Binds a struct, part of an array, or an array of samplers or blocks."""
        interface = self._interface
        if interface.declares(f"{name}[0]"):
            for index, element in enumerate(value):
                self._bind(f"{name}[{index}]", element)
        elif field := interface.uniforms.get(name.rpartition("[")[0]):
            self.native.uniform(name, numbers(name, value, field))
        else:
            for path, leaf in leaves(name, value):
                if path == name:
                    raise interface.unknown(name)
                self._bind(path, leaf)

    def _bind_block(self, block: Block, value: Any) -> None:
        if isinstance(value, Mapping):
            for member, inner in value.items():
                path = f"{block.name}.{member}"
                self._bind(path if path in self._interface.uniforms else member, inner)
            return
        array = np.frombuffer(value, np.uint8) if isinstance(value, bytes) else np.asarray(value)
        memory, copy = block.lay_out(array)
        if block.is_written:
            self._will_write(block.name, value, array, copy)
        self.native.block(block.name, memory)

    def _bind_paint(self, name: str, value: Any, declared: _native.Resource | None) -> None:
        if isinstance(value, Effect):
            child = Binding(value._interface(), value._inputs, self._target)
            self.size = self.size or child.size
            self.native.effect(name, child.native)
        elif is_color(value):
            self.native.color(name, [*value, 1.0][:4])
        elif isinstance(value, Texture):
            texels = self._texels(name, value.pixels, declared)
            self.native.picture(name, texels, value.sampler(), value.premultiplied, value.upright)
        else:
            self.native.picture(name, self._texels(name, value, declared), (), False, True)

    def _texels(self, name: str, pixels: Any, declared: _native.Resource | None) -> NDArray[Any]:
        try:
            array = as_array(pixels)
            if declared is None:
                texels = as_texels(array)
            else:
                texels = as_texels(array, declared.scalar, declared.role == "image")
        except InputError as error:
            raise InputError(f"for `{name}`: {error}") from None
        if declared and declared.is_written:
            written = texels if texels is array else texels[..., : array.shape[-1]]
            self._will_write(name, pixels, array, written)
        elif self._target is not None and np.may_share_memory(texels, self._target):
            texels = texels.copy()
        self.size = self.size or (array.shape[-2], array.shape[-3])
        return texels

    def _will_write(self, name: str, given: Any, array: NDArray[Any], bound: NDArray[Any]) -> None:
        is_temporary = array.flags.owndata and not isinstance(given, np.ndarray)
        if is_temporary or isinstance(given, list | str) or not array.flags.writeable:
            raise InputError(f"the shader writes to `{name}`, so it takes a writable NumPy array")
        if bound is not array:
            self._copies.append((array, bound))


def is_color(value: Any) -> bool:
    is_short = isinstance(value, tuple | list) and len(value) in (3, 4)
    return is_short and np.isscalar(value[0])
