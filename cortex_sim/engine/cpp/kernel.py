"""One operation of a network, as a C++ function."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np

from cortex_sim.engine.cpp.arguments import Arguments
from cortex_sim.engine.cpp.body import Body
from cortex_sim.engine.cpp.planning import Plan
from cortex_sim.engine.cpp.printer import Printer, Scope
from cortex_sim.engine.cpp.templating import TEMPLATES
from cortex_sim.engine.ir.arithmetic import load
from cortex_sim.engine.ir.nodes import ELEMENT, Node, Rule
from cortex_sim.engine.ir.operations import Operation
from cortex_sim.engine.storage.buffers import Buffer

_PREAMBLE = "@preamble@"  # It is only complete once the whole template has been rendered.


@dataclass(frozen=True)
class Kernel:
    """A C++ function, with what it needs from the translation unit and at run time.

    Attributes
    ----------
    includes, options
        The ``#include`` lines and the compiler's options that users' functions ask for.
    rules
        The rule of each check, by its number.
    """

    code: str
    arguments: Arguments
    includes: tuple[str, ...]
    options: tuple[str, ...]
    rules: tuple[Rule, ...]


def print_kernel(operation: Operation, **buffers: Buffer) -> Kernel:
    """Return the kernel of `operation`, from the template that is named after its class.

    `buffers` are for a template that hands its results back to Python.
    """
    printer, scope = Printer(), Scope()
    arguments = printer.arguments

    def compute(*nodes: Node) -> str:
        printer.compute(nodes, scope)
        return scope.take()

    name = re.sub(r"(?<=.)([A-Z])", r"_\1", type(operation).__name__).lower()
    loop = TEMPLATES.get_template(f"kernels/{name}.cpp").render(
        **buffers,
        op=operation,
        preamble=_PREAMBLE,
        ELEMENT=ELEMENT,
        at_element=partial(load, index=ELEMENT),
        at_start=printer.at_start,
        compute=compute,
        element=arguments.element,
        header=arguments.header,
        make_body=lambda code=operation.code, **facts: Body(printer, Plan(code, **facts)),
        pointer=arguments.pointer,
        rule_number=printer.rule_number,
        scratch=lambda: Buffer(0, np.float64),
        value=lambda node: printer.value(node, scope),
    )
    forms = printer.functions
    code = TEMPLATES.get_template("kernel.cpp").render(
        definitions=dict.fromkeys(text for form in forms for text in form.definitions),
        start=arguments.declarations + printer.setup,
        loop=loop.replace(_PREAMBLE, printer.preamble.take()),
    )
    includes = tuple(line for form in forms for line in form.includes)
    options = tuple(option for form in forms for option in form.options)
    return Kernel(code, arguments, includes, options, tuple(printer.rules))
