"""Has Brian2 or brian2cuda write a network's code, with no value in it that can be a file.

Arrays, constants, the seed and the duration are read when the program starts, and names follow
from the schedule. So the same equations on groups of the same sizes give the same text.
"""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from pathlib import Path
from typing import Any

import numpy as np
from brian2 import (
    BrianObject,
    Network,
    Quantity,
    Synapses,
    TimedArray,
    second,
)
from brian2.core.functions import DEFAULT_CONSTANTS, Function
from brian2.core.namespace import DEFAULT_UNITS
from brian2.core.variables import ArrayVariable, Constant, DynamicArrayVariable
from brian2.synapses.synapses import SynapticPathway

from cortex_sim.backends.active import active, overriding
from cortex_sim.backends.targets import Target
from cortex_sim.engine.adapter.solutions import solving_for_standalone
from cortex_sim.engine.adapter.standalone import forget_push_code, renamed, without_rows

_LEAST_TABLE = 1 << 20  # values
# Local names that Brian2 derives from its automatic names, which depend on what else is alive.
_NUMBERED = re.compile(r"_\w+_(neurongroup|subgroup|synapses)_\w+|poissoninput_binomial\w*")


class Generator:
    """Mixed into a standalone device. The arrays stay on the `host` device, which made them."""

    arrays: dict[Any, str]
    host: Any

    def __init__(self) -> None:
        super().__init__()
        self.parameters: list[ArrayVariable] = []
        self.draws_random = False
        self._local_names: dict[str, str] = {}
        self._tables: dict[int, TimedArray] = {}

    def declare(self: Any, variable: Any) -> None:
        """Give the program an array for `variable`, if that is one."""
        if isinstance(variable, ArrayVariable) and variable not in self.arrays:
            self.add_array(variable)
            if not isinstance(variable, DynamicArrayVariable):
                self.zero_arrays.append((variable, self.arrays[variable]))

    def code_object(
        self,
        owner: Any,
        name: str,
        abstract_code: Any,
        variables: Mapping[str, Any],
        template_name: str,
        variable_indices: Any,
        **options: Any,
    ) -> Any:
        needs = options.get("compiler_kwds") or {}
        own_headers = [each for each in needs.get("headers", []) if not each.startswith("<")]
        if own_headers or any(each for key, each in needs.items() if key != "headers"):
            raise NotImplementedError("functions with files or libraries of their own need 'cpu'")
        general, indices = {}, copy(variable_indices)
        for key, variable in sorted(variables.items()):
            if _is_parameter(key, variable):
                variable, indices[key] = self._parameter(owner, variable), "0"
            elif isinstance(variable, TimedArray):
                variable = self._table(variable)
            elif isinstance(variable, Function) and not variable.stateless:
                self.draws_random = True
            self.declare(variable)
            general[key] = variable
            if _NUMBERED.fullmatch(key):
                self._local_names.setdefault(key, f"_local{len(self._local_names)}")
        base: Any = super()
        return base.code_object(
            owner, name.rstrip("*"), abstract_code, general, template_name, indices, **options
        )

    def generate_codeobj_source(self, writer: Any) -> None:
        base: Any = super()
        base.generate_codeobj_source(writer)
        for path in Path(writer.project_dir, "code_objects").iterdir():
            text = path.read_text()
            for name in sorted(self._local_names, key=len, reverse=True):
                text = text.replace(name, self._local_names[name])
            path.write_text(text)

    def generate_objects_source(self: Any, *arguments: Any) -> None:
        base: Any = super()
        with ExitStack() as stack:
            for each in self.dynamic_arrays_2d:  # a monitor's, which starts empty
                stack.enter_context(without_rows(each))
            base.generate_objects_source(*arguments)

    def generate_main_source(self, writer: Any) -> None:
        """`project` writes that."""

    def generate_makefile(self, *_: Any, **__: Any) -> None:
        """`building` compiles."""

    def _parameter(self, owner: Any, constant: Constant) -> ArrayVariable:
        name, kind = f"parameter{len(self.parameters)}", {"dtype": constant.dtype, "scalar": True}
        variable = ArrayVariable(name, owner, 1, self.host, constant.dim, constant=True, **kind)
        self.host.add_array(variable)
        variable.set_value(constant.value)
        self.parameters.append(variable)
        return variable

    def _table(self, table: TimedArray) -> TimedArray:
        """With its last row repeated up to a round size, which changes no value that it gives."""
        if table.id not in self._tables:
            values = table.values
            rows = round_up(max(len(values), _LEAST_TABLE // values[0].size))
            padded = Quantity(values[np.minimum(np.arange(rows), len(values) - 1)], dim=table.dim)
            name = f"_table{len(self._tables)}"
            self._tables[table.id] = TimedArray(padded, table.dt * second, name=name)
        return self._tables[table.id]


def round_up(size: int) -> int:
    """To a power of two."""
    return 1 << (size - 1).bit_length()


@contextmanager
def generating(
    target: Target,
    host: Any,
    network: Network,
    clocks: Sequence[Any],
    duration: Quantity,
    namespace: Mapping[str, Any],
    folder: Path,
) -> Iterator[Any]:
    """Writes the code to `folder`, and gives the generator. Until the end, names are the code's.

    The first of `clocks` is the finest.
    """
    objects = network.sorted_objects
    generator = type("Generator", (Generator, target.generator), {})()
    generator.host, generator.build_options = host, {}
    generator.defaultclock = host.defaultclock
    with ExitStack() as stack:
        owners = _owners(objects)
        names = [f"o{k:04}_{each.__class__.__name__.lower()}" for k, each in enumerate(owners)]
        # brian2cuda counts delays on the clock of this name.
        ticking = ["defaultclock", *(f"clock{k}" for k in range(1, len(clocks)))]
        stack.enter_context(renamed([network, *owners, *clocks], ["network", *names, *ticking]))
        for each in [*clocks, *owners]:
            for _, variable in sorted(getattr(each, "variables", {}).items()):
                generator.declare(variable)
            if isinstance(each, SynapticPathway):
                forget_push_code(each)
        generator.synapses |= {each for each in objects if isinstance(each, Synapses)}
        # The generator moves the network on, as if its program had run.
        same_time = overriding(vars(network), {"t_": network.t_})
        namespace = dict(namespace)
        solving = solving_for_standalone(objects, namespace)
        with active(generator), target.settings(), _quietly(), same_time, solving:
            generator.network_run(network, duration, namespace=namespace)
            generator.build(str(folder), compile=False)
        generator.schedule = [
            (each.clock, code) for each in objects if each.active for code in each.code_objects
        ]
        yield generator


def _is_parameter(name: str, variable: Any) -> bool:
    """Whether this is a number from the user's namespace."""
    if not isinstance(variable, Constant) or variable.owner is not None or variable.is_boolean:
        return False
    return name not in DEFAULT_UNITS and name not in DEFAULT_CONSTANTS


def _owners(objects: Sequence[BrianObject]) -> list[Any]:
    """`objects`, and then the subgroups that they refer to."""
    ends = [vars(each).get(end) for each in objects for end in ("source", "target", "group")]
    owners = [*objects, *(each for each in ends if isinstance(each, BrianObject))]
    return list({each.id: each for each in owners}.values())


@contextmanager
def _quietly() -> Iterator[None]:
    """brian2cuda lists its preferences in every build, and warns of step counts past 2**53."""

    def matters(record: logging.LogRecord) -> bool:
        return "64bit integer type" not in record.getMessage()

    before = logging.root.manager.disable
    logger = logging.getLogger("brian2.brian2cuda.cuda_generator")
    logging.disable(max(before, logging.INFO))
    logger.addFilter(matters)
    try:
        yield
    finally:
        logging.disable(before)
        logger.removeFilter(matters)
