"""The model's own code within one loop of a kernel."""

from cortex_sim.engine.cpp.arguments import C_TYPES, stored_type
from cortex_sim.engine.cpp.planning import Plan
from cortex_sim.engine.cpp.printer import Printer, Scope
from cortex_sim.engine.ir.arithmetic import TRUE, applies
from cortex_sim.engine.ir.code import Store
from cortex_sim.engine.ir.nodes import ELEMENT, Load, Node, Type, walk
from cortex_sim.engine.storage.buffers import Column


class Body:
    """The C++ of a loop's iteration.

    A template places `inside` within its loop. There it defines ``_idx``, the element, and
    ``_k``, the number of the iteration.

    Attributes
    ----------
    buffers, gather, scatter
        For a vectorised loop over a block from ``_first``: arrays that hold its scattered
        elements, and the bodies of the loops that fill and empty them.
    outputs
        C++ for the code's outputs, which holds after `inside`.
    """

    def __init__(self, printer: Printer, plan: Plan) -> None:
        self.plan, self._printer, code = plan, printer, plan.code
        self._buffers: list[str] = []
        self._gather, self._scatter = self._scope(False), self._scope(False)
        self._inside = inside = self._scope(plan.vectorised)

        uniform = walk(code.roots, stop=lambda node: node in plan.tables)
        printer.compute((node for node in uniform if not node.varies), printer.preamble)
        for node in plan.staged if plan.vectorised else ():
            inside.names[node] = slot = self._new_slot(node)
            self._gather.lines.append(f"{slot} = {printer.value(node, self._gather)};")
            if node.type is Type.BOOLEAN:
                inside.names[node] = f"bool({slot})"
        if code.condition is not TRUE:
            inside.lines.append(f"if (!{printer.value(code.condition, inside)}) continue;")
        printer.compute(code.roots, inside)
        self.outputs = [printer.value(output, inside) for output in code.outputs]
        for store in code.stores:
            self._store(store)
        self.buffers, self.inside = "\n".join(self._buffers), inside.take()
        self.gather, self.scatter = self._gather.take(), self._scatter.take()

    @property
    def preconditions(self) -> list[str]:
        """Uniform flags without which the first output is false for every element."""
        terms = walk(self.plan.code.outputs[:1], stop=lambda x: not applies(x, "logical_and"))
        flags = (term for term in terms if not term.varies and term is not TRUE)
        return [] if self.plan.code.calls else [self._printer.value(flag) for flag in flags]

    def prefetch(self, index: str) -> str:
        """Return code that asks memory for the values of element `index`."""
        loads = (node for node in self.plan.nodes if isinstance(node, Load))
        accesses: list[Load | Store] = [*loads, *self.plan.code.stores]
        arrays = (access.array for access in accesses if access.index is ELEMENT)
        lines = {array.table if isinstance(array, Column) else array: array for array in arrays}
        places = (self._printer.arguments.element(array, index) for array in lines.values())
        return " ".join(f"__builtin_prefetch(&{place});" for place in places)

    def _scope(self, vectorised: bool) -> Scope:
        plan = self.plan
        in_block = vectorised and not plan.known
        return Scope(dict(plan.known), [], vectorised, plan.tables, plan.dt, plan.size, in_block)

    def _new_slot(self, node: Node) -> str:
        kind = stored_type(node.array.dtype if isinstance(node, Load) else node.type.dtype)
        if kind.startswith("u") or kind == "float":
            kind = C_TYPES[node.type]
        name = self._printer.new_name()
        self._buffers.append(f"{kind} {name}[cx::BLOCK];")
        return f"{name}[_k - _first]"

    def _store(self, store: Store) -> None:
        printer, scope = self._printer, self._inside
        if not store.index.varies:
            scope = printer.preamble
        value = printer.value(store.value, scope)
        if self.plan.vectorised and self.plan.jumps(store.index):
            slot = self._new_slot(store.value)
            scope.lines.append(f"{slot} = {value};")
            scope, value = self._scatter, slot
        place = printer.arguments.element(store.array, printer.value(store.index, scope))
        scope.lines.append(f"{place} = {value};")
