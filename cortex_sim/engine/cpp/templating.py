"""The Jinja templates that hold the engine's fixed C++: its headers and its step loop."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from cortex_sim.engine.cpp.processor import LIBRARY_FUNCTIONS, processor

CHAIN_LENGTH = 7
"""The number of compartments that the cable solver takes out together."""

_TEMPLATES = Environment(
    loader=PackageLoader("cortex_sim.engine.cpp"),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(name: str, **values: object) -> str:
    """Return the text of a template, for the present processor."""
    return _TEMPLATES.get_template(name).render(
        processor=processor(),
        library_functions=LIBRARY_FUNCTIONS,
        chain_length=CHAIN_LENGTH,
        **values,
    )
