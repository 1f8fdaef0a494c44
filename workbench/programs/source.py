"""The code in a reply, and the line that gives its result. Code that parses is never altered."""

import ast
import re
from textwrap import dedent

from workbench.tools.arguments import UNREADABLE, syntax_tree

OPENING = "```python"
CLOSING = "\n```\n"
"""The line break tells it from an opening fence, which a model may write again."""

_OPENS = re.compile(r"\A\s*```[ \t]*\n|```(?:python3?|py)[ \t]*\n", re.IGNORECASE)
_PROSE = re.compile(r"^(?:[ \t]*```|[A-Z][a-z']*,? [A-Za-z`])", re.MULTILINE)


def fenced(code: str) -> str:
    return f"{OPENING}\n{code}\n```"


def parsed(code: str) -> ast.Module | None:
    try:
        return syntax_tree(code)
    except UNREADABLE:
        return None


def next_line(begun: str) -> str:
    """The start of the line after a comment or a function's docstring, but for a space that a word carries.

    Many tokenizers join a line break to the quotes before it. A model that is shown the quotes alone
    takes the function for finished.

    >>> next_line('def f():\\n    "Do."'), next_line("# Add."), next_line("")
    ('\\n   ', '\\n', '')
    """
    tree = parsed(begun)
    last = tree.body[-1] if tree and tree.body else None
    if isinstance(last, ast.FunctionDef):
        return "\n" + " " * (last.body[-1].col_offset - 1)
    return "\n" if begun else ""


def extract_code(reply: str, begun: str = "") -> str:
    """The program in `reply`, without fences or the words around them. `begun` is its prefilled start.

    >>> extract_code("Sure:\\n```python\\nx = 1\\n```\\nDone."), extract_code("x = 1\\nSo x is one.")
    ('x = 1', 'x = 1')
    """

    def whole(text: str) -> str:
        text = text.removeprefix("\n").rstrip()
        return f"{begun}\n{text}".rstrip() if begun else dedent(text).strip()

    reply = reply.replace("\r\n", "\n")
    if re.match(r" \S", reply):  # a server's model may instead write the whole line, or the whole function
        reply = next_line(begun) + reply
    starts = [reply, reply[opens.end() :]] if (opens := _OPENS.search(reply)) else [reply]
    for text in starts:
        for end in [len(text), *(line.start() for line in _PROSE.finditer(text))][:20]:
            if text[:end].strip() and parsed(code := whole(text[:end])):
                return code
    return whole(starts[-1].partition("```")[0])


def with_result(code: str) -> str:
    """`code`, ending in an expression for its result, if it has one that it does not just print.

    >>> with_result("total = 2 + 3"), with_result("def solution(): return 5")
    ('total = 2 + 3\\ntotal', 'def solution(): return 5\\nsolution()')
    """
    if not (tree := parsed(code)) or not tree.body:
        return code
    last, solves = tree.body[-1], any(map(_is_solution, tree.body))
    match last:
        case ast.Expr(ast.Call(ast.Name("print"))):
            return f"{code}\nsolution()" if solves else code
        case ast.Expr():
            return code
        case ast.Assign([target, *_]) | ast.AugAssign(target) | ast.AnnAssign(target, _, ast.expr()):
            return f"{code}\n{ast.unparse(target)}"
    if solves:
        return f"{code}\nsolution()"
    named = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    defines = any(isinstance(statement, ast.FunctionDef) for statement in tree.body)
    return f"{code}\nans" if "ans" in named and not defines else code


def _is_solution(statement: ast.stmt) -> bool:
    """Whether it defines a `solution` that needs no arguments."""
    return (
        isinstance(statement, ast.FunctionDef)
        and statement.name == "solution"
        and len(statement.args.args) == len(statement.args.defaults)
    )
