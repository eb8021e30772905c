"""What to change, judged from the function's behavior."""

import numpy as np

from .. import advantages
from .._types import Floats
from ._report import READS_PADDING, Effect, Hazard
from ._search import Search
from ._spread import Spread
from ._subject import Subject
from ._token_advice import token_causes
from ._verdict import SAME_RATIO, ZERO_RATIO, Ruling

LEAVE_ONE_OUT = "r - (r.sum(axis=-1, keepdims=True) - r) / (r.shape[-1] - 1)"
FAR_NOISIER = 3  # times leave-one-out's spread


def advice_for(
    search: Search,
    ruling: Ruling,
    effect: Effect | None,
    hazards: tuple[Hazard, ...],
    spread: Spread | None,
) -> str:
    subject = search.subject
    is_noisy = spread is not None and max(ratio or 0 for ratio in spread) >= FAR_NOISIER
    if subject.is_binary:
        return _for_binary(subject, ruling, is_noisy)
    if any(hazard.kind == READS_PADDING for hazard in hazards):
        return "Keep the padding out of the loss, as the hazard below says, and check again."
    if effect == "erased":
        advice = _for_no_gradient(subject)
    elif ruling.verdict == "biased" and (causes := token_causes(search, ruling)):
        advice = " ".join([*causes, *_reward_cause(subject)])
    elif ruling.scale is not None and ruling.scale < SAME_RATIO and not _is_centered(subject):
        advice = f"Almost none of the gradient is left. {_cure(subject)}"
    elif is_noisy:
        advice = (
            f"{_divide(subject, ruling.scale)} {_noise_cause(subject)} {_cure(subject)}".strip()
        )
    elif ruling.scale is not None:
        advice = _for_scale(subject, ruling.scale)
    elif ruling.verdict == "inconclusive":
        advice = _for_doubt(subject)
    else:
        advice = _for_bias(subject, ruling)
    if any(hazard.kind == "pooled groups" for hazard in hazards):
        then = "" if advice == "Nothing." else f" Then: {advice}"
        return f"See the hazard on pooled groups, which may be a wrong axis.{then}"
    return advice


def _for_binary(subject: Subject, ruling: Ruling, is_noisy: bool) -> str:
    """Other rewards may not be tried here, and another objective may well be meant."""
    if ruling.verdict == "inconclusive":
        return _for_doubt(subject)
    if ruling.scale is not None:
        noisy = "The estimate is far noisier than leave-one-out's: look at its baseline." * is_noisy
        return f"{_divide(subject, ruling.scale)} {noisy}".strip() or "Nothing."
    if ruling.has_bends and "lengths" in subject.inputs:
        return (
            "An answer's weight depends on lengths as well as on successes, which no function of "
            "the success rate does. If that is not a penalty that you want, remove it."
        )
    if subject.objective is None:
        return (
            "Nothing, if these are the weights that you want. To confirm that, pass the function "
            "of the success rate that it should climb as objective."
        )
    return (
        "The weights should be one multiple of the objective's slope. Compare the two columns, and "
        "check that any k in the function is the objective's."
    )


def _reward_cause(subject: Subject) -> list[str]:
    """Any cause that remains when all answers are equally long."""
    first, second = subject.ordinary(), 1000 * subject.ordinary(1)
    is_linear = _close(subject(first + second), subject(first) + subject(second), 1e-5) and _close(
        1000 * subject(first), subject(1000 * first), 1e-4
    )
    return [] if is_linear else [_for_nonlinear(subject)]


def _cure(subject: Subject) -> str:
    if subject.group_size == 1 and subject.is_stateful:
        return "Let the baseline follow the mean of earlier rewards, and update it after use."
    if subject.group_size == 1:
        return (
            "A group of one has no others, so subtract a moving average of earlier batches, and "
            "mark the function with bd.stateful."
        )
    if subject.is_loss:
        return "Subtract from each reward the mean of its prompt's other rewards, and do no more."
    return f"Subtract the mean of the group's other rewards, and do nothing more:\n{LEAVE_ONE_OUT}"


def _divide(subject: Subject, scale: float | None) -> str:
    what = "loss" if subject.is_loss else "advantages"
    return "" if scale == 1 else f"Divide the {what} by {scale:.6g}."


def _noise_cause(subject: Subject) -> str:
    noisy = "The direction is right, but the estimate is far noisier than it need be."
    rewards = subject.ordinary()
    if not subject.is_stateful and _close(subject(rewards + 10), subject(rewards) + 10, 1e-5):
        return f"{noisy} No baseline follows the rewards."
    axis = " Look for a sum or a length over the wrong axis." if subject.rows > 1 else ""
    return f"{noisy} The baseline is often far from the prompt's mean reward.{axis}"


def _for_scale(subject: Subject, scale: float) -> str:
    n = subject.group_size
    if scale == 1:
        return "Nothing."
    if abs(scale - (1 - 1 / n)) < SAME_RATIO and _is_centered(subject):
        return (
            f"This is 1 - 1/{n}, the cost of a mean that includes its own sample. {_cure(subject)}"
        )
    divide = _divide(subject, scale)
    if subject.is_stateful and scale < 1 and not _is_centered(subject):
        return f"If the state is updated before it is used, swap those two steps. Or: {divide}"
    return divide


def _for_doubt(subject: Subject) -> str:
    if not subject.replays_agree:
        return (
            "Fresh copies answer differently. Seed the randomness inside make(), and check again."
        )
    if subject.is_random:
        return (
            "A sample's weight depends on a random draw, so no replay can settle it. Estimate the "
            "mean on your own problems with bd.simulate."
        )
    return (
        "Find the step that makes a sample's weight depend on the batch, such as a filter, a clip "
        "or a divisor, and remove it. A smaller batch may also show its bias more plainly."
    )


def _for_no_gradient(subject: Subject) -> str:
    if not subject.is_loss:
        return f"A group's advantages do not move with their own rewards. {_cure(subject)}"
    return (
        "An answer's gradient does not move with its own reward. Look for a column broadcast "
        "against a row, a detach on logp, or a ratio whose old_logp is not constant."
    )


def _for_bias(subject: Subject, ruling: Ruling) -> str:
    case, contrast = ruling.counterexample, ruling.contrast
    assert case is not None
    if ruling.is_linear and contrast is not None:
        return (
            "Groups keep different shares of their gradient. That averages out only if prompts are "
            "shuffled among the rows. Treat every row alike."
        )
    if ruling.is_linear and case.ratios.max() < -ZERO_RATIO:
        sign = " A loss is minimized, so it needs a minus sign." * subject.is_loss
        return f"An advantage falls as its own reward rises. Use reward - baseline.{sign}"
    if ruling.is_linear:
        return _for_no_gradient(subject)
    if _is_half_precision(subject):
        return (
            "This is rounding. The function is linear, but works in half precision (bfloat16 or "
            "float16), which blurs rewards that lie close together. Use float32."
        )
    if contrast is not None and case.earlier_batches != contrast.earlier_batches:
        return (
            "The share of the gradient that is kept changes from one batch to the next. Look for "
            "state that is updated before it is used, or a divisor taken from earlier batches."
        )
    return _for_nonlinear(subject)


def _for_nonlinear(subject: Subject) -> str:
    rewards = subject.ordinary()
    small, large = subject(0.1 * rewards), subject(1000 * rewards)
    remove = "If that is not by design, remove that step."
    if large.any() and _close(small, large, 0.05):
        return (
            "The advantages ignore the size of the rewards, as with ranks or a standard deviation "
            f"divisor. {remove}"
        )
    if _close(subject(1e-4 * rewards) * 1e7, large, 1e-4):
        cause = "A reward's effect depends on the others, as with a median, a maximum or a filter."
    else:
        cause = (
            "Small and large rewards are treated differently, as with clipping, rounding, a "
            "threshold or an epsilon."
        )
    if _often_leaves_one_out(subject) or _is_centered(subject):
        return f"{cause} {remove}"
    return f"{cause} {_cure(subject)}"


def _close(found: Floats, expected: Floats, share: float) -> bool:
    return bool(np.abs(found - expected).max() <= share * np.abs(expected).max())


def _is_centered(subject: Subject) -> bool:
    """Whether each group's advantages are a multiple of leave-one-out's."""
    if subject.group_size == 1:
        return False
    rewards = subject.ordinary()
    ours, theirs = advantages.leave_one_out(rewards), subject(rewards)
    factor = (ours * theirs).sum(-1, keepdims=True) / (ours * ours).sum(-1, keepdims=True)
    return bool(theirs.any()) and _close(theirs, factor * ours, 1e-4)


def _often_leaves_one_out(subject: Subject) -> bool:
    """Whether many advantages are leave-one-out's, on some ordinary kind of batch."""
    if subject.group_size == 1:
        return False
    batches = [subject.batch(np.arange(subject.group_size) % 2)]
    batches += [size * subject.ordinary() for size in (0.01, 1, 100)]
    return any(
        np.isclose(subject(r), advantages.leave_one_out(r), rtol=0.02, atol=0).mean() > 0.3
        for r in batches
    )


def _is_half_precision(subject: Subject) -> bool:
    """Whether it is nearly linear, and keeps only 8 or 11 bits of its input or its answer."""

    def rounded(values: Floats, bits: int) -> Floats:
        fraction, exponent = np.frexp(values)
        return np.ldexp(np.round(fraction * 2**bits), exponent - bits)  # type: ignore[no-any-return]

    first, second = subject.ordinary(), 64 * subject.ordinary(1)
    answer = subject(second)
    return _close(subject(64 * first + second), 64 * subject(first) + answer, 0.05) and any(
        np.array_equal(answer, rounded(answer, bits))
        or np.array_equal(answer, subject(rounded(second, bits)))
        for bits in (8, 11)
    )
