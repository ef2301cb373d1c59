"""`require` rules, evaluated over whole columns of points as signed margins."""

import ast
import operator
from collections.abc import Callable, Collection, Mapping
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


class Rule:
    """A statement about the inputs. Its margin is at least 0 where it holds, and smooth where the statement is."""

    def __init__(self, text: str, names: Collection[str]) -> None:
        self.text = text
        if len(text) > _MAX_LENGTH:
            raise StudyError(f"require: '{text[:40]}...' is too long: the limit is {_MAX_LENGTH} characters. Split it.")
        try:
            self._tree = ast.parse(text.strip(), mode="eval").body
        except SyntaxError as error:
            raise self._fault(f"{error.msg}. Write a comparison, such as 'height <= 10 * breadth'.") from None
        if _is_deeper(self._tree, _MAX_DEPTH):
            raise self._fault(f"operations are nested too deeply: the limit is {_MAX_DEPTH}. Group terms in brackets.")
        for node in ast.walk(self._tree):
            if isinstance(node, ast.Name) and node.id not in {*names, *_FUNCTIONS, *_CONSTANTS}:
                raise self._fault(f"'{node.id}' is not an input. {suggest(node.id, names)}")
            if isinstance(node, ast.BitXor):
                raise self._fault("write ** for a power, not ^.")

    def margin(self, columns: Mapping[str, Any]) -> Any:
        """The margin at each point. Where the arithmetic is undefined, the rule does not hold."""
        evaluator = SimpleEval(operators=_ARITHMETIC, functions=_FUNCTIONS, names={**_CONSTANTS, **columns})
        evaluator.nodes = {kind: evaluator.nodes[kind] for kind in _TERMS}
        try:
            with np.errstate(all="ignore"):
                return self._margin(self._tree, evaluator)
        except (InvalidExpression, TypeError, KeyError) as error:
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
                return np.nan_to_num(np.asarray(reduce(np.minimum, links), float), nan=-1.0)
        raise self._fault(f"'{ast.unparse(node)}' is not a comparison. Use <, <=, >, >=, ==, != or in.")

    def _term(self, node: ast.expr, evaluator: SimpleEval) -> Any:
        if isinstance(node, ast.List | ast.Tuple):
            return tuple(self._term(item, evaluator) for item in node.elts)
        return evaluator.eval(self.text, previously_parsed=node)

    def _fault(self, why: str) -> StudyError:
        return StudyError(f"require: in '{self.text}', {why}")


_TERMS = (ast.Constant, ast.Name, ast.BinOp, ast.UnaryOp, ast.Call)
