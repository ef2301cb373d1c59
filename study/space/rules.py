"""The language of `require` and `derive`. Rules are evaluated over whole columns of points, as signed margins."""

import ast
import operator
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np
from simpleeval import InvalidExpression, SimpleEval

from shoalmap.study.errors import StudyError, suggest

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "log10", "sin", "cos", "tan")},
    "min": lambda *terms: reduce(np.minimum, terms),
    "max": lambda *terms: reduce(np.maximum, terms),
}
_CONSTANTS = {"pi": np.pi}
_MAX_LENGTH = 2000
_MAX_DEPTH = 100
_TERMS = (ast.Constant, ast.Name, ast.BinOp, ast.UnaryOp, ast.Call)
_QUOTED = re.compile(r"`([^`]+)`")


def _negated(margin: Any) -> Any:
    """The margin of the opposite statement: a margin of exactly 0 holds, so its opposite must not."""
    return np.nextafter(-np.asarray(margin, float), -np.inf)


def _signed(holds: Any) -> Any:
    return np.where(holds, 1.0, -1.0)


def _among(value: Any, options: tuple[Any, ...]) -> Any:
    return _signed(reduce(np.logical_or, (value == option for option in options)))


_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.LtE: lambda left, right: right - left,
    ast.GtE: lambda left, right: left - right,
    ast.Lt: lambda left, right: _negated(left - right),
    ast.Gt: lambda left, right: _negated(right - left),
    ast.Eq: lambda left, right: _signed(left == right),
    ast.NotEq: lambda left, right: _signed(left != right),
    ast.In: _among,
    ast.NotIn: lambda value, options: -_among(value, options),
}
_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


def _is_deeper(node: ast.AST, levels: int) -> bool:
    return levels < 0 or any(_is_deeper(child, levels - 1) for child in ast.iter_child_nodes(node))


class Expression:
    """Arithmetic and comparisons on named values. A name that is not one plain word is written in backticks."""

    def __init__(self, key: str, text: str, example: str) -> None:
        self.key, self.text = key, text
        if len(text) > _MAX_LENGTH:
            raise StudyError(f"{key}: '{text[:40]}...' is too long: the limit is {_MAX_LENGTH} characters. Split it.")
        quoted = {f"_quoted_{at}": name for at, name in enumerate(_QUOTED.findall(text))}
        stand_ins = iter(quoted)
        try:
            self._tree = ast.parse(_QUOTED.sub(lambda _: next(stand_ins), text.strip()), mode="eval").body
        except (SyntaxError, ValueError) as error:
            raise self._fault(f"{error.args[0]}. Write {example}.") from None
        if _is_deeper(self._tree, _MAX_DEPTH):
            raise self._fault(f"operations are nested too deeply: the limit is {_MAX_DEPTH}. Group terms in brackets.")
        nodes = list(ast.walk(self._tree))
        if any(isinstance(node, ast.BitXor) for node in nodes):
            raise self._fault("write ** for a power, not ^.")
        called = [node.func for node in nodes if isinstance(node, ast.Call)]
        if unknown := [name for name in map(ast.unparse, called) if name not in _FUNCTIONS]:
            raise self._fault(f"'{unknown[0]}' is not a function. {suggest(unknown[0], _FUNCTIONS)}")
        # NumPy would take a second argument for the place of the result.
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            if (name := ast.unparse(call.func)) not in ("min", "max") and len(call.args) != 1:
                raise self._fault(f"{name} takes one argument. For a logarithm to base b, write log(x) / log(b).")
        values = [node for node in nodes if isinstance(node, ast.Name) and node not in called]
        for node in values:
            node.id = quoted.get(node.id, node.id)
        self._mentioned = [*dict.fromkeys(node.id for node in values)]
        self.names = [name for name in self._mentioned if name not in _CONSTANTS]
        """The values that it needs."""

    @contextmanager
    def _evaluating(self, values: Mapping[str, Any]) -> Iterator[SimpleEval]:
        evaluator = SimpleEval(operators=_ARITHMETIC, functions=_FUNCTIONS, names={**_CONSTANTS, **values})

        def holds(node: ast.expr) -> Any:
            return 1.0 * (self._margin(node, evaluator) >= 0)

        evaluator.nodes = {kind: evaluator.nodes[kind] for kind in _TERMS} | {
            ast.Compare: holds,
            ast.BoolOp: holds,
            ast.IfExp: lambda node: np.where(
                holds(node.test), *self._term(ast.Tuple([node.body, node.orelse]), evaluator)
            ),
        }
        try:
            with np.errstate(all="ignore"):
                yield evaluator
        except StudyError:
            raise
        except (InvalidExpression, TypeError, KeyError, ValueError, OverflowError) as error:
            raise self._fault(f"it cannot be worked out ({error}). Use arithmetic and comparisons.") from None

    def _margin(self, node: ast.expr, evaluator: SimpleEval) -> Any:
        match node:
            case ast.BoolOp(op=op, values=values):
                join = np.minimum if isinstance(op, ast.And) else np.maximum
                return reduce(join, (self._margin(value, evaluator) for value in values))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _negated(self._margin(operand, evaluator))
            case ast.Compare(left=left, ops=ops, comparators=others):
                terms = [self._term(term, evaluator) for term in (left, *others)]
                links = (_COMPARISONS[type(op)](terms[at], terms[at + 1]) for at, op in enumerate(ops))
                least = reduce(np.minimum, links)
                return np.nan_to_num(np.asarray(least, float), nan=-1.0)
        raise self._fault(f"'{ast.unparse(node)}' is not a comparison. Use <, <=, >, >=, ==, != or in.")

    def _term(self, node: ast.expr, evaluator: SimpleEval) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return tuple(self._term(item, evaluator) for item in node.elts)
        return evaluator.eval(self.text, previously_parsed=node)

    def _fault(self, why: str) -> StudyError:
        return StudyError(f"{self.key}: in '{self.text}', {why}")


class Rule(Expression):
    """A statement about the inputs. Its margin is at least 0 where it holds, and smooth where the statement is."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        super().__init__("require", text, "a comparison, such as 'height <= 10 * breadth'")
        for name in self.names:
            if name not in names:
                raise self._fault(f"'{name}' is not an input. {suggest(name, names)}")
        self.inputs = [name for name in self._mentioned if name in names]

    def margin(self, columns: Mapping[str, Any]) -> Any:
        """The margin at each point. Where the arithmetic is undefined, the rule does not hold."""
        with self._evaluating(columns) as evaluator:
            return self._margin(self._tree, evaluator)


class Formula(Expression):
    """A number worked out from the inputs and outputs of one run."""

    def __init__(self, key: str, text: str) -> None:
        super().__init__(key, text, "a formula, such as 'CL / CD', with backticks around a name like `max stress`")

    def value(self, values: Mapping[str, Any]) -> float:
        """NaN or infinite where the arithmetic is undefined."""
        with self._evaluating(values) as evaluator:
            return float(np.multiply(self._term(self._tree, evaluator), 1.0).item())
