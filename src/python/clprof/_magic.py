"""%%clprof, for IPython and Jupyter."""

import ast
from typing import Any

from IPython.core.error import UsageError
from IPython.display import display

from ._recording import record
from ._tool import Error


def run_cell(shell: Any, cell: str, global_names: dict[str, Any]) -> object:
    # The blank line stands for the magic's own, so that lines have the numbers that the notebook shows.
    skipped = len(cell) - len(cell.lstrip("\n"))
    source = "\n" * (1 + skipped) + shell.transform_cell(cell)
    number = len(shell.history_manager.input_hist_raw) - 1
    file = shell.compile.cache(source, number)
    tree = shell.transform_ast(shell.compile.ast_parse(source, file))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    statements = shell.compile(tree, file, "exec")
    value = shell.compile(ast.Expression(last.value) if last else "None", file, "eval")
    exec(statements, global_names, shell.user_ns)
    return eval(value, global_names, shell.user_ns)


def register(shell: Any) -> None:
    def clprof(line: str, cell: str) -> object:
        """Profiles this cell. `%%clprof NAME` also keeps the run in a variable."""
        name = line.strip()
        if name and not name.isidentifier():
            raise UsageError(f"%%clprof takes only the name of a variable for the run, not {name!r}")
        has_begun = False
        try:
            with record() as run:
                has_begun = True
                if name:
                    shell.user_ns[name] = run
                value = run_cell(shell, cell, shell.user_global_ns)
        except Error as error:
            raise error if has_begun else UsageError(str(error)) from None
        display(run)
        return value

    shell.register_magic_function(clprof, "cell")
