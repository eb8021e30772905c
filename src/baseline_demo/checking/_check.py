"""The steps of a check, in order."""

import warnings
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from .._arguments import count, limit_product, number, refusal
from .._types import Estimator
from ._advantage_subject import AdvantageSubject
from ._advice import advice_for
from ._degree import assess
from ._hazards import find_hazards
from ._loss_subject import LossSubject
from ._loss_update import MOST_ANSWERS
from ._probes import coverage, probes_for
from ._report import READS_PADDING, Hazard, Report
from ._search import Search
from ._spread import compare_spread
from ._subject import Subject
from ._verdict import Ruling, judge
from ._weights import weight_curves

LARGEST_GROUP = 256
MOST_GROUPS = 1024


def check(
    function: Estimator,
    *,
    group_size: int,
    groups: int | None = None,
    rewards: Literal["any", "binary"] = "any",
    objective: Callable[[float], float] | None = None,
    explain: bool = True,
) -> Report:
    """Test whether an advantage `function` leaves the policy gradient unchanged.

    It is called on one training batch at a time: a float64 copy of the shape ``(group_size,)``, or
    ``(groups, group_size)`` with a row for each prompt. It can also name ``lengths``, integers that
    depend on the action, and ``prior_rewards``, an independent batch. It must return finite
    advantages of that shape, the same each time, or `ValueError` is raised. Mark it `stateful` if
    it remembers earlier batches.

    With ``rewards="binary"`` it sees only 0 and 1, and the report gives its weight at each success
    rate. The verdict is then against `objective`, a function of that rate, if one is given.

    With ``explain=False`` the report has the same verdict, counterexample and hazards, but no
    effect, angles, spread or advice. That saves time when you check many functions.

    >>> import baseline_demo as bd
    >>> report = bd.check(lambda r: r - r.mean(), group_size=8)
    >>> report.verdict, report.scale
    ('rescaled', 0.875)
    >>> lone_success = lambda r: len(r) * r * (r.sum() == 1)
    >>> pass_at_8 = lambda p: 1 - (1 - p) ** 8
    >>> bd.check(lone_success, group_size=8, rewards="binary", objective=pass_at_8).verdict
    'unbiased'
    """
    size = count("group_size", group_size, 1, LARGEST_GROUP)
    rows = None if groups is None else count("groups", groups, 1, MOST_GROUPS)
    if not isinstance(rewards, str) or rewards not in ("any", "binary"):
        raise refusal("rewards", rewards, '"any" or "binary"')
    if objective is not None and (rewards != "binary" or not callable(objective)):
        raise refusal(
            "objective", objective, 'a function of the success rate, with rewards="binary"'
        )
    subject = AdvantageSubject(function, size, rows, rewards == "binary", objective)
    return _report_on(subject, explain)


def check_loss(
    loss: Callable[..., Any],
    *,
    group_size: int,
    groups: int = 1,
    backend: Literal["numpy", "torch", "jax"] = "numpy",
    kl: float = 0.0,
    explain: bool = True,
) -> Report:
    """Test whether minus the gradient of a whole `loss` averages to that of the mean reward.

    `loss` returns the scalar that training minimizes. It names any of ``logp``, ``old_logp``,
    ``ref_logp`` and ``mask`` (answers by tokens), and ``rewards``, ``prompt`` and ``truncated``
    (one for each answer). A prompt's answers are adjacent rows, and ``old_logp`` is a constant
    equal to ``logp``. The mask holds 0.0 and 1.0, ``prompt`` counts from 0, and ``truncated`` is
    boolean.

    With `kl`, the target is the mean reward less `kl` times KL(policy ‖ reference) over whole
    answers. With 0, the reference equals the policy. The NumPy `backend` takes finite differences
    in float64. The others get float32 and use their own autograd, so a missing ``detach`` shows.
    `explain` is as in `check`.

    >>> import baseline_demo as bd
    >>> def loss(logp, rewards, mask):
    ...     advantages = rewards - rewards.mean()
    ...     return -(advantages * (logp * mask).sum(axis=1)).mean()
    >>> bd.check_loss(loss, group_size=4).scale
    0.75
    """
    size, rows = count("group_size", group_size, 1, LARGEST_GROUP), count("groups", groups, 1)
    limit_product(MOST_ANSWERS, ("groups", rows, 1), ("group_size", size, 1))
    return _report_on(LossSubject(loss, size, rows, backend, number("kl", kl, 0, 1000)), explain)


def _report_on(subject: Subject, explain: bool) -> Report:
    if not isinstance(explain, bool | np.bool):
        raise refusal("explain", explain, "True or False")
    probes, found = probes_for(subject), dict[str, Any]()
    # The probes provoke NumPy's warnings on purpose, and the report covers what they would say.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        with subject.watched():
            search = Search(subject, probes)
            ruling, hazards = judge(search), find_hazards(subject)
            if subject.is_binary:
                curves = weight_curves(search, is_exact=not ruling.has_bends)
                found["weights"], found["objective_weights"] = curves
            if ruling.verdict != "biased":
                found["covered"] = coverage(subject, probes)
                if any(hazard.kind == READS_PADDING for hazard in hazards):
                    ruling = Ruling("inconclusive")  # it depends on what a model puts there
            found |= _explanation(search, ruling, hazards) if explain else {"advice": ""}
    return Report(
        verdict=ruling.verdict,
        scale=ruling.scale,
        group_size=subject.group_size,
        groups=subject.groups,
        counterexample=ruling.counterexample,
        contrast=ruling.contrast,
        undetected_bias=ruling.undetected_bias,
        hazards=hazards,
        **found,
    )


def _explanation(search: Search, ruling: Ruling, hazards: tuple[Hazard, ...]) -> dict[str, Any]:
    found = assess(search, ruling)._asdict() if ruling.verdict == "biased" else {}
    if spread := compare_spread(search.subject, ruling.scale):
        found["spread"], found["spread_with_offset"] = spread
    return found | {"advice": advice_for(search, ruling, found.get("effect"), hazards, spread)}
