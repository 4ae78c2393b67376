"""One per-step operation of a network, as a C++ function."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import NumpyCodeObject, prefs
from brian2.codegen.codeobject import CodeObject
from brian2.core.variables import Constant
from jinja2 import Environment, PackageLoader, StrictUndefined

from cortex_sim.engine.arguments import Arguments
from cortex_sim.engine.functions import Functions
from cortex_sim.engine.statements import Analyser, Body

TEMPLATES = Environment(
    loader=PackageLoader("cortex_sim.engine"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
OPERATIONS = frozenset(
    name.removeprefix("kernels/").removesuffix(".cpp")
    for name in TEMPLATES.list_templates()
    if name.startswith("kernels/")
)
"""The names of the Brian2 templates that have a kernel."""


@dataclass(frozen=True)
class Source:
    """A kernel's C++ function, with what it needs from the translation unit."""

    code: str
    arguments: Arguments
    includes: tuple[str, ...]
    options: tuple[str, ...]
    draws_random: bool


class Kernel(CodeObject):
    """A Brian2 code object that becomes part of the fused step loop."""

    def __init__(
        self,
        device: Any,
        owner: Any,
        name: str,
        abstract_code: Mapping[str | None, str],
        variables: dict[str, Any],
        indices: Mapping[str, str],
        template_name: str,
        template_kwds: Mapping[str, Any],
        unconditional: set[str] | None,
    ) -> None:
        super().__init__(owner, None, variables, indices, template_name, "", {}, name=name)
        self.device, self.keywords, self.namespace = device, template_kwds, dict[str, Any]()
        analyser = Analyser(
            dict(variables),
            indices,
            owner,
            iterate_all=set(),
            codeobj_class=NumpyCodeObject,
            name=name,
            template_name=template_name,
            override_conditional_write=unconditional,
            allows_scalar_write=template_name == "stateupdate",
        )
        scalar, vector, _ = analyser.translate(abstract_code, prefs.core.default_float_dtype)
        self._blocks = scalar[None], vector[None]

    @cached_property
    def source(self) -> Source:
        """Written on first use, because a pathway's code depends on its prepared queue."""
        arguments = Arguments()
        functions = Functions(self.variables, self.owner, arguments)

        def body(known: Mapping[Any, str] | None = None) -> Body:
            shortcuts = {id(variable): code for variable, code in (known or {}).items()}
            for variable in self.variables.values():
                if (start := self.device.range_start(variable)) is not None:
                    shortcuts[id(variable)] = f"(_idx + {arguments.constant(start)})"
            return Body(
                *self._blocks,
                self.variables,
                self.variable_indices,
                arguments,
                functions,
                shortcuts,
            )

        def array(name: str) -> str:
            return arguments.array(self._find(name))

        def value(name: str) -> str:
            variable = self._find(name)
            if isinstance(variable, Constant):
                return arguments.number(variable.dtype, variable.get_value)
            return f"{array(name)}[0]"

        loop = TEMPLATES.get_template(f"kernels/{self.template_name}.cpp").render(
            **self.keywords,
            args=arguments,
            array=array,
            attribute=lambda owner, name: arguments.buffer(lambda: getattr(owner, name)),
            capacity=lambda queue: arguments.number(np.int64, lambda: queue.ring.shape[1]),
            slots=lambda queue: arguments.number(np.int64, lambda: len(queue.filled)),
            functions=functions,
            make_body=body,
            owner=self.owner,
            value=value,
            variable=self._find,
        )
        code = TEMPLATES.get_template("kernel.cpp").render(
            args=arguments, functions=functions, loop=loop
        )
        includes = (*arguments.includes, *functions.includes)
        return Source(code, arguments, includes, tuple(functions.options), functions.draws_random)

    def make_room(self) -> None:
        """Enlarge the queue that this kernel found too full to push to."""
        self.owner.queue.grow(int(self.keywords["eventspace_variable"].get_value()[-1]))

    def compile_block(self, block: str) -> None:
        """Nothing is compiled until the whole network is known."""

    def run_block(self, block: str) -> None:
        if block == "run":
            self.device.run_alone(self)
        elif block == "before_run" and self.template_name == "synapses_push_spikes":
            self.owner.initialise_queue()
            self.device.arrays_moved()
        elif block == "after_run" and self.template_name == "threshold":
            self.keywords["eventspace_variable"].get_value()[-1] = 0

    def _find(self, name: str) -> Any:
        return self.variables[name] if name in self.variables else self.owner.variables[name]
