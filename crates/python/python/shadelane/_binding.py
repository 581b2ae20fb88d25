"""Binds keyword arguments to what a shader declares."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._pictures import Picture, Texture, as_array, as_texels, footage_in, is_hex, opened
from ._values import Block, ReadBack, leaves, numbers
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
        self._names: dict[tuple[str, int], list[str]] = {}
        for resource in self.resources:
            if resource.role == "block":
                self.blocks[resource.name] = block = Block(program, resource)
                # A block of one member also goes by that member's name.
                members = {field.name.partition("[")[0] for field in resource.fields}
                if len(members) == 1 and not members & self.uniforms.keys():
                    self.blocks.setdefault(members.pop(), block)

    def declares(self, name: str) -> bool:
        return name in self.uniforms or name in self.pictures or name in self.blocks

    def by_name(self, role: str, given: Mapping[int | str, Any]) -> dict[str, Any]:
        """Blocks or images by name, of which some were given by `binding` number."""
        return {
            name: value
            for key, value in given.items()
            for name in ([key] if isinstance(key, str) else self._names_at(role, key))
        }

    def _names_at(self, role: str, binding: int) -> list[str]:
        if (role, binding) not in self._names:
            self._names[role, binding] = self.program.names_at(role, binding)
        return self._names[role, binding]

    def unknown(self, name: str) -> InputError:
        known = [f"{own.name} ({own.type_name})" for own in self.uniforms.values()]
        known += [f"{own.name} ({own.role})" for own in self.resources] + self.operands
        return InputError(f"the shader has no input `{name}`; it has {', '.join(known) or 'none'}")


class Effect:
    """A shader or function, with the inputs that it has been given for every run."""

    _inputs: Mapping[str, Any]

    def _interface(self) -> Interface:
        raise NotImplementedError


class Bound(NamedTuple):
    """One of the caller's arrays, and the memory that stands for it."""

    name: str
    array: NDArray[Any]
    memory: NDArray[Any]
    read_back: ReadBack | None
    is_written: bool

    def view(self) -> tuple[Any, ...]:
        """What two have in common if they are the same view, copied in the same way."""
        array, memory = self.array, self.memory
        place = array.__array_interface__["data"][0], array.strides, array.shape, array.dtype
        return place, memory.shape, memory.dtype, self.read_back is None


class Binding:
    """The inputs of one run. A picture that may overlap `target` is read from a copy."""

    __slots__ = ("_bound", "_has_footage", "_interface", "_target", "native", "profile", "size")

    def __init__(
        self, interface: Interface, inputs: Mapping[str, Any], target: NDArray[Any] | None = None
    ) -> None:
        self.native = _native.Inputs(interface.program)
        self.size: tuple[int, int] | None = None
        self.profile: bytes | None = None
        self._interface, self._target = interface, target
        self._bound: list[Bound] = []
        self._has_footage = False
        for name, value in inputs.items():
            self._bind(name, value)

    def write_back(self) -> None:
        """Gives the caller's arrays what the shader wrote to copies of them."""
        for bound in self._bound:
            if bound.read_back and bound.is_written:
                bound.array[...] = bound.read_back()

    def _bind(self, name: str, value: Any) -> None:
        interface = self._interface
        if name in interface.uniforms and is_hex(value):
            self.native.tint(name, value)
        elif field := interface.uniforms.get(name):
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
        memory, read_back = block.lay_out(array)
        bound = Bound(block.name, array, memory, read_back, block.is_written)
        self.native.block(block.name, self._add(bound, value))

    def _bind_paint(self, name: str, value: Any, declared: _native.Resource | None) -> None:
        if declared and declared.role == "separate sampler":
            if not isinstance(value, str):
                raise InputError(f'the sampler `{name}` takes words such as "nearest, repeat"')
            self.native.sampler(name, value)
        elif isinstance(value, Effect):
            child = Binding(value._interface(), value._inputs, self._target)
            self.size, self.profile = self.size or child.size, self.profile or child.profile
            self.native.effect(name, child.native)
        elif is_color(value):
            self.native.color(name, [*value, 1.0][:4])
        elif isinstance(value, np.ndarray):
            texels, is_premultiplied = self._texels(name, value, declared)
            self.native.picture(name, texels, ((), None), is_premultiplied, True)
        else:
            texture = value if isinstance(value, Texture) else Texture(value)
            self._bind_texture(name, texture, declared)

    def _bind_texture(self, name: str, given: Texture, declared: _native.Resource | None) -> None:
        texture = given if declared and declared.is_written else opened(given)
        if footage := footage_in(texture):
            if not self._has_footage and (size := footage.size()):
                self.size, self._has_footage = size, True
            self.native.footage(name, footage, texture.reading())
        else:
            texels, is_premultiplied = self._texels(name, texture.pixels, declared)
            is_premultiplied |= texture.premultiplied
            self.native.picture(name, texels, texture.reading(), is_premultiplied, texture.upright)

    def _texels(
        self, name: str, pixels: Any, declared: _native.Resource | None
    ) -> tuple[NDArray[Any], bool]:
        """The memory to bind, and whether its file had premultiplied colours."""
        try:
            array = as_array(pixels)
            if declared is None:
                texels = as_texels(array)
            else:
                texels = as_texels(array, declared.scalar, declared.role == "image")
        except InputError as error:
            raise InputError(f"for `{name}`: {error}") from None
        is_premultiplied = False
        if isinstance(array, Picture):
            is_premultiplied = array._is_premultiplied
            self.profile = self.profile if self.size else array.profile
        size = array.shape[-2], array.shape[-3]
        if self.size is None and self._interface.program.takes_size_from(size):
            self.size = size
        is_written = bool(declared and declared.is_written)
        if (
            not is_written
            and self._target is not None
            and np.may_share_memory(texels, self._target)
        ):
            return texels.copy(), is_premultiplied
        if declared is None or declared.role == "child":
            return texels, is_premultiplied
        read_back = None if texels is array else lambda: texels[..., : array.shape[-1]]
        return self._add(
            Bound(name, array, texels, read_back, is_written), pixels
        ), is_premultiplied

    def _add(self, bound: Bound, given: Any) -> NDArray[Any]:
        """Gives the memory to bind. Arrays that overlap must do so as the shader sees them too."""
        name, array = bound.name, bound.array
        if bound.is_written:
            is_temporary = array.flags.owndata and not isinstance(given, np.ndarray)
            if is_temporary or isinstance(given, list | str) or not array.flags.writeable:
                raise InputError(
                    f"the shader writes to `{name}`, so it takes a writable NumPy array"
                )
        for other in self._bound:
            if not (bound.read_back or other.read_back):
                continue
            if bound.view() == other.view():
                bound = bound._replace(memory=other.memory, read_back=other.read_back)
            elif (bound.is_written or other.is_written) and np.shares_memory(array, other.array):
                raise InputError(
                    f"`{other.name}` and `{name}` overlap, but one must be copied to fit the"
                    " shader; give both in C order, with the type and layout that it declares"
                )
        self._bound.append(bound)
        return bound.memory


def is_color(value: Any) -> bool:
    is_short = isinstance(value, tuple | list) and len(value) in (3, 4)
    return is_short and np.isscalar(value[0])
