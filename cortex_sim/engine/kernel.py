"""One operation of a network, as a C++ function."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from brian2 import BrianObjectException, NumpyCodeObject, prefs
from brian2.codegen.codeobject import CodeObject
from brian2.core.variables import Constant

from cortex_sim.engine import support
from cortex_sim.engine.analysis import Analyser, Loop, Scope
from cortex_sim.engine.arguments import Arguments
from cortex_sim.engine.functions import Functions
from cortex_sim.engine.statements import Body
from cortex_sim.engine.templating import TEMPLATES

OPERATIONS = frozenset(
    name.removeprefix("kernels/").removesuffix(".cpp")
    for name in TEMPLATES.list_templates()
    if name.startswith("kernels/")
)
"""The names of the Brian2 templates that have a kernel."""

CONNECT, ASSIGN, PUSH = (
    "synapses_create_generator",
    "group_variable_set_conditional",
    "synapses_push_spikes",
)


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
            allows_scalar_write=getattr(
                NumpyCodeObject.templater, template_name
            ).allows_scalar_write,
        )
        self._scalar, self._vector, _ = analyser.translate(
            abstract_code, prefs.core.default_float_dtype
        )

    @cached_property
    def source(self) -> Source:
        """Written on first use, because a pathway's code depends on the layout of its synapses."""
        arguments = Arguments()
        functions = Functions(self.variables, self.owner, arguments)
        scope = Scope(
            self.variables, self.variable_indices, arguments, functions, self.device.range_start
        )

        def make_body(part: str | None = None, **loop: Any) -> Body:
            prefix = f"_{'vwxy'[list(self._vector).index(part)]}"
            return Body(Loop(scope, self._scalar[part], self._vector[part], **loop), prefix)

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
            cable_tree=self._cable_tree,
            capacity=lambda queue: arguments.number(np.int64, lambda: queue.ring.shape[1]),
            slots=lambda queue: arguments.number(np.int64, lambda: len(queue.filled)),
            functions=functions,
            make_body=make_body,
            owner=self.owner,
            value=value,
            variable=self._find,
        )
        code = TEMPLATES.get_template("kernel.cpp").render(
            args=arguments, functions=functions, loop=loop
        )
        draws = functions.draws_random or self.template_name == CONNECT
        return Source(code, arguments, tuple(functions.includes), tuple(functions.options), draws)

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        state.pop("source", None)
        return {**state, "namespace": {}}

    def make_room(self) -> None:
        """Enlarge the queue that this kernel found too full to push to."""
        self.owner.queue.grow(int(self.keywords["eventspace_variable"].get_value()[-1]))

    def compile_block(self, block: str) -> None:
        """Nothing is compiled until the whole network is known."""

    def run_block(self, block: str) -> None:
        if block == "run":
            try:
                self.device.run_alone(self)
            except IndexError as error:
                raise BrianObjectException("Cannot connect these synapses.", self.owner) from error
            if self.template_name == CONNECT:
                self._register_synapses()
        elif block == "before_run" and self.template_name == PUSH:
            self.owner.initialise_queue()
            self.owner.queue.lay_out(self.owner)
            # Brian2 keeps this one code object from run to run, but the layout may be new.
            self.__dict__.pop("source", None)
            self.namespace.clear()
        elif block == "after_run" and self.template_name == "threshold":
            self.keywords["eventspace_variable"].get_value()[-1] = 0
        if block != "before_run":
            for variable in self.source.arguments.growing:
                shape = variable.get_value().shape
                variable.size = shape if len(shape) > 1 else shape[0]

    def _register_synapses(self) -> None:
        """Bring the other variables of the synapses up to the number that now exists."""
        known, total = len(self.owner), len(self._find("_synaptic_pre").get_value())
        self.owner._resize(total)
        self.owner._update_synapse_numbers(total)  # counts none: its way takes 8 bytes a synapse
        for end, counts in (("_synaptic_pre", "N_outgoing"), ("_synaptic_post", "N_incoming")):
            support.add_counts(self._find(end).get_value()[known:], self._find(counts).get_value())

    def _cable_tree(self) -> Any:
        from cortex_sim.engine.cable import CableTree  # SciPy's graphs are slow to import

        return CableTree(self.owner)

    def _find(self, name: str) -> Any:
        return self.variables[name] if name in self.variables else self.owner.variables[name]
