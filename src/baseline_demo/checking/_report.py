"""The checker's findings, as data, text and HTML."""

import math
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any, Literal, TypeAlias

import numpy as np

from .._estimators.contract import show
from .._tables import Table
from .._types import Floats
from ..problems import Prompts
from ..problems._choice import Choice

Verdict: TypeAlias = Literal["unbiased", "rescaled", "biased", "inconclusive"]
Effect: TypeAlias = Literal[
    "step size varies", "prompts reweighted", "direction changed", "reversed", "erased"
]
NAN_SPREADS, READS_PADDING = "NaN spreads", "reads padding"
_EFFECTS = {
    "step size varies": "the step size varies. Each batch's update keeps nearly its direction, "
    "but its size depends on the batch or on the time.",
    "prompts reweighted": "prompts are reweighted. Each keeps nearly its own direction, but some "
    "count for more than others.",
    "direction changed": "the direction changed, even within one prompt.",
    "reversed": "the update reversed on some prompt, where training makes the policy worse.",
    "erased": "the gradient is erased, so nothing is learned.",
}


@dataclass(frozen=True, eq=False)
class Evidence:
    """A problem with both of its gradients."""

    problem: Choice | Prompts  #: Pass it to `exact`, `simulate` or `loss_update` to rerun it.
    group: int | None  #: The row of a `Prompts` problem that the gradients belong to.
    earlier_batches: int | None  #: How many batches a `stateful` function had seen.
    true_gradient: Floats  #: One entry for each logit.
    expected_estimate: Floats  #: What the function gives on average.
    standard_error: Floats  #: Of that average; 0 where no sampling noise entered.
    call: str  #: Python that reruns your function on ``problem``.

    @property
    def ratios(self) -> Floats:
        """Expected estimate over true gradient."""
        return self.expected_estimate / self.true_gradient

    @property
    def share(self) -> float:
        """The part of the expected estimate that lies along the gradient, over the gradient."""
        true = self.true_gradient
        return float(self.expected_estimate @ true / (true @ true))

    @property
    def prompt(self) -> Choice:
        is_batch = isinstance(self.problem, Prompts)
        return self.problem.bandits[self.group or 0] if is_batch else self.problem  # type: ignore[union-attr,return-value]

    def source(self) -> str:
        """Python that builds the problem."""
        if not isinstance(self.problem, Prompts):
            return f"bd.{self.problem!r}"
        bandits, rows = self.problem.bandits, self.problem.rows
        period = next(k for k in range(1, rows + 1) if bandits[k:] == bandits[:-k])
        cycle = ", ".join(f"bd.{bandit!r}" for bandit in bandits[:period])
        repeated = f"[{cycle}] * {-(-rows // period)}"
        return f"bd.Prompts({f'({repeated})[:{rows}]' if rows % period else repeated})"

    def rerun(self) -> str:
        """A whole program that recomputes the expected estimate, given your function."""
        return f"import baseline_demo as bd\nproblem = {self.source()}\n{self.call}"

    def table(self) -> Table:
        columns = {"true gradient": self.true_gradient, "expected estimate": self.expected_estimate}
        if np.any(self.standard_error > 1e-9 * np.abs(self.expected_estimate)):
            columns["std. error"] = self.standard_error
        columns["ratio"] = self.ratios
        digits = max(4, 2 - math.floor(math.log10(np.abs(self.true_gradient).max())))
        rows = zip(range(len(self.ratios)), *columns.values(), strict=True)
        return Table(["logit", *columns], rows, digits)

    def to_dict(self) -> dict[str, Any]:
        arrays = "true_gradient", "expected_estimate", "standard_error"
        lists = {name: getattr(self, name).tolist() for name in arrays}
        where = {"group": self.group, "earlier_batches": self.earlier_batches}
        return {"problem": self.source(), **where, **lists, "rerun": self.rerun()}


@dataclass(frozen=True, eq=False)
class Hazard:
    """An input on which the function misbehaves."""

    kind: str  #: A short name, such as ``"NaN spreads"``.
    rewards: Floats  #: The input that showed it.
    effect: str  #: What happened.
    fix: str  #: What to change.

    def to_dict(self) -> dict[str, Any]:
        # JSON has no NaN.
        rewards = np.where(np.isnan(self.rewards), np.array(None), self.rewards).tolist()
        return {"kind": self.kind, "rewards": rewards, "effect": self.effect, "fix": self.fix}


class _Code(str):
    """A block that must not be wrapped."""


@dataclass(frozen=True, repr=False, eq=False)
class Report:
    """The result of `check` or `check_loss`. It is true only if the verdict is ``"unbiased"``."""

    verdict: Verdict  #: ``"unbiased"``, ``"rescaled"``, ``"biased"`` or ``"inconclusive"``.
    scale: float | None  #: Expected estimate over gradient, if that is one positive constant.
    group_size: int
    groups: int | None
    counterexample: Evidence | None  #: If biased: a problem on which the gradients differ.
    #: A case with another ratio, if one case alone looks like a rescaling.
    contrast: Evidence | None
    #: If inconclusive: how far from 1 a ratio could lie, judged by the worst single swap.
    undetected_bias: float | None
    advice: str  #: What to change. Any code stands on its last line.
    hazards: tuple[Hazard, ...]  #: Numerical hazards, apart from the verdict.
    covered: str | None = None  #: Unless biased: what was tried.
    #: If there is a scale: the estimate's standard deviation over leave-one-out's, at equal scale,
    #: on rewards of 0 and 1 at even odds. It is simulated, and has two digits.
    spread: float | None = None
    spread_with_offset: float | None = None  #: The same, on rewards of 10 and 11.
    #: If biased, the gravest thing that happened: ``"step size varies"``, ``"prompts reweighted"``,
    #: ``"direction changed"``, ``"reversed"`` or ``"erased"``.
    effect: Effect | None = None
    ordinary_batch: str | None = None  #: If biased: the batch of mixed prompts that is meant next.
    #: Degrees between expected update and gradient on that batch, unless there is no update.
    ordinary_angle: float | None = None
    worst_angle: float | None = None  #: The largest such angle that was found.
    worst: Evidence | None = None  #: Where, if it was on one prompt.
    #: For 0/1 rewards: expected estimate over the gradient of the success rate, at a few rates.
    weights: dict[float, float] | None = None
    objective_weights: dict[float, float] | None = None  #: The objective's slope at those rates.

    def __bool__(self) -> bool:
        return self.verdict == "unbiased"

    def assert_unbiased(self) -> None:
        """Raise `AssertionError` with the whole report, unless the verdict is ``"unbiased"``."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(repr(self))

    def to_dict(self) -> dict[str, Any]:
        """The report as data that `json.dumps` accepts."""
        return vars(self) | {
            "counterexample": self.counterexample and self.counterexample.to_dict(),
            "contrast": self.contrast and self.contrast.to_dict(),
            "worst": self.worst and self.worst.to_dict(),
            "hazards": [hazard.to_dict() for hazard in self.hazards],
        }

    def __repr__(self) -> str:
        def text(block: str | Table) -> str:
            if isinstance(block, _Code | Table):
                return textwrap.indent(str(block), "    ")
            return textwrap.fill(block, 79)

        return "\n\n".join(map(text, [self._headline(), *self._blocks()]))

    def _repr_html_(self) -> str:
        def html(block: str | Table) -> str:
            if isinstance(block, Table):
                return block._repr_html_()
            if isinstance(block, _Code):
                return f'<pre style="white-space:pre-wrap">{escape(block)}</pre>'
            return f"<p>{escape(block)}</p>"

        body = "".join(map(html, self._blocks()))
        return f'<div class="report"><p><strong>{self._headline()}</strong></p>{body}</div>'

    def _headline(self) -> str:
        scale = f" by {self.scale:.6g}" if self.verdict == "rescaled" else ""
        groups = "" if self.groups is None else f", groups: {self.groups}"
        return f"Verdict: {self.verdict}{scale} (group size: {self.group_size}{groups})"

    def _blocks(self) -> Iterator[str | Table]:
        yield self._meaning()
        if self.covered is not None:
            yield f"Covered: {self.covered}."
        if self.effect is not None:
            yield f"What happened: {_EFFECTS[self.effect]}"
        if self.ordinary_angle is not None:
            yield (
                f"How much: the expected update is about {self.ordinary_angle:.0f}° from the "
                f"gradient on an ordinary batch ({self.ordinary_batch}). The worst found was about "
                f"{self.worst_angle:.0f}°."
            )
        if self.weights is not None and self.objective_weights is not None:
            rows = zip(
                map(str, self.weights),
                self.weights.values(),
                self.objective_weights.values(),
                strict=True,
            )
            yield "A weight is the expected estimate over the gradient of the success rate."
            yield Table(["success rate", "weight", "objective's slope"], rows)
        yield from self._cases()
        if self.spread is not None:
            pairs = " on as many samples taken in pairs" if self.group_size == 1 else ""
            offset = self.spread_with_offset
            yield (
                f"Spread: the estimate's standard deviation is {self.spread:g} times "
                f"leave-one-out's{pairs} on rewards of 0 and 1 at even odds"
                + ("" if offset is None else f", and {offset:g} times on rewards of 10 and 11")
                + ("." if self.scale == 1 else ", once the scale is divided out.")
            )
        if self.advice:
            words, *code = self.advice.split("\n")
            yield f"What to change: {words}"
            yield from map(_Code, code)
        # Most real functions let a NaN spread, and it does no harm unless one comes.
        for hazard in sorted(self.hazards, key=lambda hazard: hazard.kind == NAN_SPREADS):
            if hazard.kind == NAN_SPREADS:
                yield f"Note: {hazard.effect}"
            else:
                yield f"Hazard, {hazard.kind}: {hazard.effect} {hazard.fix}"
                yield _Code(show(hazard.rewards))
        if not self.hazards and self.weights is None:
            yield "No numerical hazard was found."

    def _cases(self) -> Iterator[str | Table]:
        cases = {"On this problem": self.counterexample, "But here": self.contrast}
        if self.worst is not self.counterexample and (self.worst_angle or 0) >= 1:
            cases["The worst angle is here"] = self.worst
        for lead, case in cases.items():
            if case is not None:
                group = f", in group {case.group}" if (self.groups or 1) > 1 else ""
                seen = case.earlier_batches
                yield lead + group + ("" if seen is None else f", on batch {seen + 1:,}") + ":"
                yield _Code(case.rerun())
                yield case.table()
        if self.counterexample is not None and re.search(r"\bfunction\b", self.counterexample.call):
            yield "To rerun those lines, first bind the name function to your own."

    def _meaning(self) -> str:
        if self.verdict == "unbiased":
            return (
                "The expected estimate equaled the gradient on every test problem. "
                "This is evidence, not proof."
            )
        if self.verdict == "rescaled":
            return (
                f"The expected estimate was {self.scale:.6g} times the gradient on every test "
                "problem. Under plain SGD, at this group size, that is only a change of step size."
            )
        if self.verdict == "biased":
            return "The expected estimate is not one positive constant times the gradient."
        if self.undetected_bias is None:
            return "This is not a pass. The update depends on what a model puts in the padding."
        return (
            "This is not a pass. An advantage does not always move with its own reward at one "
            "rate, and sampling could not decide whether that averages out. Single swaps were off "
            f"by up to {self.undetected_bias:.2%} of the gradient, so a problem on which they are "
            "common could be biased by that much. One that was not covered could be worse."
        )
