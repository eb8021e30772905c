"""Inputs on which a function misbehaves, whatever its verdict."""

from functools import cache

import numpy as np

from ._report import NAN_SPREADS, READS_PADDING, Hazard
from ._subject import TIED_VALUES, Subject

NEAR_TIE = 1e-6  # a few float32 steps above 1


def find_hazards(subject: Subject) -> tuple[Hazard, ...]:
    if subject.is_binary:  # each hazard needs other rewards
        return ()
    # The size of the advantages for ordinary rewards between 0 and 1.
    ordinary = subject.batch(np.linspace(1, 0, subject.group_size))
    unit = float(np.abs(subject(ordinary)).max())
    found = [_padding(subject), _missing_reward(subject), _pooled_groups(subject)]
    # Against a unit that is itself rounding noise, everything would look like a blow-up.
    if unit > 1e-5 and subject.group_size > 1:
        found = [test(subject, unit) for test in (_tie_residue, _near_tie, _lone_winner)] + found
    return tuple(hazard for hazard in found if hazard)


def _padding(subject: Subject) -> Hazard | None:
    if not subject.reads_padding():
        return None
    return Hazard(
        READS_PADDING,
        subject.batch(np.arange(subject.group_size) % 2),
        "The update depends on the log-probabilities of padding, where mask is 0.",
        "Multiply by mask before every sum over tokens.",
    )


def _tie_residue(subject: Subject, unit: float) -> Hazard | None:
    @cache  # most of the values lie between the same two whole numbers
    def on_ties(value: float) -> float:
        return float(np.abs(subject(subject.batch(value))).max())

    # It is rounding only if the whole numbers nearby, which sum exactly, give 0.
    residues = {
        v: on_ties(v) * all(on_ties(int(v) + up) <= 1e-6 * unit for up in (0, 1))
        for v in TIED_VALUES
    }
    value = max(residues, key=lambda value: residues[value] / max(1, value))
    if residues[value] <= 1e-5 * unit * max(1, value):
        return None
    return Hazard(
        "tie residue",
        subject.batch(value),
        f"Tied rewards get advantages up to {residues[value]:.3g} instead of 0.",
        "Subtract one of the group's rewards before centering, so that ties are exactly 0.",
    )


def _near_tie(subject: Subject, unit: float) -> Hazard | None:
    rewards = subject.batch(1 + NEAR_TIE * (np.arange(subject.group_size) % 2))
    jump = np.abs(subject(rewards) - subject(subject.batch(1))).max()
    if jump <= 0.1 * unit:
        return None
    return Hazard(
        "near-tie blow-up",
        rewards,
        f"A difference of {NEAR_TIE:g} between rewards moves an advantage by {jump:.3g}.",
        "Treat differences below your rewards' precision as ties, or use a larger epsilon.",
    )


def _lone_winner(subject: Subject, unit: float) -> Hazard | None:
    for runner_up in 0, NEAR_TIE:
        rewards = subject.batch(0)
        rewards[..., 1], rewards[..., 0] = runner_up, 2
        largest = np.abs(subject(rewards)).max()
        if largest > 1000 * unit:
            return Hazard(
                "lone winner",
                rewards,
                f"One reward above tied or nearly tied others gets an advantage of {largest:.3g}.",
                "Put a floor under the others' standard deviation, or do not divide by it.",
            )
    return None


def _missing_reward(subject: Subject) -> Hazard | None:
    n, missing = subject.group_size, min(1, subject.size - 1)
    rewards = subject.batch(1 - 0.25 * (np.arange(n) % 2))
    before = subject(rewards)
    rewards.flat[missing] = 0
    as_zero = subject(rewards)
    rewards.flat[missing] = np.nan
    try:
        advantages = subject.in_turn()(rewards, subject.batch(np.arange(n) % 2))
    except Exception:
        return None  # refusing a missing reward is right
    if np.array_equal(advantages, as_zero) and not np.array_equal(before, as_zero):
        return Hazard(
            "NaN scored as 0",
            rewards,
            "A missing reward is silently treated as a reward of 0.",
            "Refuse it, or leave it out of the statistics and give it no advantage.",
        )
    rest, before = np.delete(advantages, missing), np.delete(before, missing)
    spoiled = np.count_nonzero(~np.isfinite(rest))
    # nan_to_num hides the spread as zeros. The rest still differ, so they had something to say.
    if n > 3 and not rest[: n - 1].any():
        spoiled = np.count_nonzero(np.abs(before[: n - 1]) > 1e-5)
    if not spoiled:
        return None
    return Hazard(
        NAN_SPREADS,
        rewards,
        f"One NaN reward would spoil {spoiled:,} of the other advantages.",
        "Refuse NaN rewards, or leave them out of the statistics.",
    )


def _pooled_groups(subject: Subject) -> Hazard | None:
    if subject.rows == 1 or subject.group_size == 1:
        return None
    level = subject.batch(2 * (np.indices(subject.shape).sum(axis=0) % 2))
    on_level = subject(level)
    for row in 0, subject.rows - 1:
        rewards = level + 20 * (np.arange(subject.rows) != row)[:, None]
        before, after = on_level[row], subject(rewards)[row]
        if before.min() < 0 < before.max() and after.max() < 0:
            return Hazard(
                "pooled groups",
                rewards,
                f"All of group {row} gets negative advantages, as other prompts set its baseline.",
                "If each prompt should have its own baseline, reduce with axis=-1, keepdims=True.",
            )
    return None
