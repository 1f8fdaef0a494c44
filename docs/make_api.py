"""Write docs/api.md from the docstrings. Run it after a change to a public signature or docstring.

It lists the names in each public `__all__`, and then the package's classes that those return or extend.
"""

import ast
import dataclasses
import inspect
import itertools
import re
import textwrap
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType, UnionType
from typing import get_args

import workbench as wb
from workbench import datasets, evaluation, models, widgets

PAGE = Path(__file__).with_name("api.md")
OPENING = """\
# API reference

<!-- docs/make_api.py writes this page. Edit the docstrings, and run it again. -->

Look up a function's arguments or a result's attributes here. The [guides](index.md) show them in use.
`wb` is `import workbench as wb`, and a package is imported as in `from workbench import selection`.
A default that is too long to print, such as a prompt, is shown as `…`."""


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("workbench.")


def is_defined_here(thing):
    return (inspect.isclass(thing) or inspect.isroutine(thing)) and is_ours(thing)


def public_names():
    """Each package's exports by their dotted names. A thing that two packages export goes to the first."""
    exported = (getattr(wb, name) for name in wb.__all__)
    packages = [wb, *(each for each in exported if isinstance(each, ModuleType))]
    sections, seen = {}, []
    for package in dict.fromkeys([*packages, datasets, evaluation, models, widgets]):
        title = "wb" if package is wb else package.__name__.removeprefix("workbench.")
        for name in sorted(getattr(package, "__all__", ()), key=str.lower):
            thing = getattr(package, name)
            if not isinstance(thing, ModuleType) and not (is_defined_here(thing) and thing in seen):
                sections.setdefault(title, {})[f"{title}.{name}"] = thing
                seen += [thing] if is_defined_here(thing) else []
    return sections


def classes_in(annotation):
    """The package's classes in an annotation. One that documents nothing gives way to its bases."""
    if isinstance(annotation, UnionType):
        return [found for part in get_args(annotation) for found in classes_in(part)]
    if not (inspect.isclass(annotation) and is_ours(annotation)):
        return []
    return [annotation] if own_docstring(annotation) or members(annotation) else bases(annotation)


@cache
def definition_of(kind):
    return ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0]


def own_docstring(kind):
    """`__doc__` will not do, since a dataclass without one is given its signature."""
    return ast.get_docstring(definition_of(kind))


def function_of(member):
    if isinstance(member, property):
        return member.fget
    return member.func if isinstance(member, cached_property) else getattr(member, "__func__", member)


def members(kind):
    """The public methods and properties that a class defines and documents itself."""
    public = {name: member for name, member in vars(kind).items() if not name.startswith("_")}
    return {
        name: member
        for name, member in public.items()
        if inspect.isfunction(function_of(member)) and function_of(member).__doc__
    }


def returned(function):
    return classes_in(inspect.signature(function).return_annotation)


def bases(kind):
    return [found for base in kind.__bases__ for found in classes_in(base)]


def other_types(listed):
    """The classes that are not exported, but that a listed function returns or a listed class extends."""
    queue = [thing for thing in listed if is_defined_here(thing)]
    exported = len(queue)
    for thing in queue:
        for kind in bases(thing) if inspect.isclass(thing) else returned(thing):
            if kind not in queue:
                queue.append(kind)
    return {kind.__name__: kind for kind in sorted(queue[exported:], key=lambda kind: kind.__name__)}


def default_text(value):
    if inspect.isroutine(value) or inspect.isclass(value):
        return value.__name__ if value.__name__.isidentifier() else "…"
    parts = value if type(value) is tuple else [value]
    plain = all(isinstance(part, str | int | float | None) for part in parts)
    return repr(value) if plain and len(repr(value)) <= 50 else "…"


def parameters(function):
    """A signature's parts without their types, as in `pool`, `k=4`, `*`, `embedder=None`."""
    parts = []
    for each in inspect.signature(function).parameters.values():
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        if each.kind == each.KEYWORD_ONLY and not any(part.startswith("*") for part in parts):
            parts.append("*")
        default = "" if each.default is each.empty else f"={default_text(each.default)}"
        if each.name not in ("self", "cls") and not each.name.startswith("_"):
            parts.append(stars + each.name + default)
    return parts


def markdown(docstring):
    """A docstring, with its doctests fenced and with no `<` left to be read as HTML."""
    paragraphs = []
    for paragraph in inspect.cleandoc(docstring or "").split("\n\n"):
        if paragraph.startswith((">>>", "    ")):
            paragraphs.append(f"```text\n{textwrap.dedent(paragraph)}\n```")
        else:
            paragraphs.append(re.sub(r"(`[^`]*`)|<", lambda found: found[1] or "&lt;", paragraph))
    return "\n\n".join(paragraphs)


def field_notes(kind):
    """The strings that stand under a class's fields, which Python does not keep."""
    return {
        field.target.id: note.value.value
        for field, note in itertools.pairwise(definition_of(kind).body)
        if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr)
    }


def bullet(name, docstring):
    text = textwrap.indent(markdown(docstring), "  ")
    return f"- `{name}`:" + (f"\n{text}" if text.startswith("  ```") else f" {text.lstrip()}")


def link(heading):
    anchor = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
    return f"[{heading.rpartition('.')[2]}](#{anchor})"


def links(opening, kinds, headings):
    known = [link(headings[kind]) for kind in kinds if kind in headings]
    return f"{opening} {', '.join(known)}." if known else ""


def signature_block(name, function):
    lines = [f"{name}("]
    for part in parameters(function):
        if len(lines[-1]) + len(part) > 100:
            lines[-1:] = [lines[-1].rstrip(), "    "]
        lines[-1] += f"{part}, "
    return "```text\n" + "\n".join(lines).removesuffix(", ") + ")\n```"


def class_parts(name, kind, headings):
    is_record = dataclasses.is_dataclass(kind) or issubclass(kind, tuple)
    has_signature = "." in name and is_ours(kind.__init__) and not issubclass(kind, BaseException)
    fields = [field for field in inspect.get_annotations(kind) if is_record and not field.startswith("_")]
    bullets = [bullet(field, note) for field, note in field_notes(kind).items() if not field.startswith("_")]
    for title, member in members(kind).items():
        function, is_read = function_of(member), isinstance(member, property | cached_property)
        call = title if is_read else f"{title}({', '.join(parameters(function))})"
        bullets.append(bullet(call, function.__doc__))
    return [
        signature_block(name, kind.__init__) if has_signature else "",
        markdown(own_docstring(kind)),
        links("It extends", bases(kind), headings),
        "Fields: " + ", ".join(f"`{field}`" for field in fields) + "."
        if fields and not has_signature
        else "",
        "\n".join(bullets),
    ]


def entry(name, thing, headings):
    if inspect.isclass(thing):
        parts = class_parts(name, thing, headings)
    else:
        parts = [signature_block(name, thing), markdown(thing.__doc__)]
        parts.append(links("Result:", returned(thing), headings))
    return "\n\n".join(filter(None, [f"### {headings[thing]}", *parts]))


def heading(name, thing, section):
    """Anchors ignore letter case, so `Answer` is marked to keep it apart from `answer`."""
    has_twin = inspect.isclass(thing) and name.lower() in section
    return f"{name} (class)" if has_twin else name


def page():
    sections = public_names()
    sections["Other types"] = other_types(thing for found in sections.values() for thing in found.values())
    headings = {
        thing: heading(name, thing, section)
        for section in sections.values()
        for name, thing in section.items()
        if is_defined_here(thing)
    }
    parts = [OPENING, " · ".join(map(link, sections))]
    for title, things in sections.items():
        described = {name: thing for name, thing in things.items() if is_defined_here(thing)}
        values = ", ".join(f"`{name}`" for name in things if name not in described)
        parts += [f"## {title}", " · ".join(link(headings[thing]) for thing in described.values())]
        parts += [f"Constants and other values: {values}."] if values else []
        parts += [entry(name, thing, headings) for name, thing in described.items()]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
