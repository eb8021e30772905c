"""Causes of a bias that lie in lengths, tokens or a KL term, and not in the rewards."""

import numpy as np

from .._types import Floats
from ..problems import Tokens
from ..problems._tokens import WIDTH
from ._measurement import measure
from ._probes import Probe
from ._search import Search
from ._subject import PLAIN_LENGTH, Subject
from ._verdict import Ruling


def token_causes(search: Search, ruling: Ruling) -> list[str]:
    subject = search.subject
    if ruling.is_linear or not (subject.is_loss or "lengths" in subject.inputs):
        return []
    causes = _length_causes(subject)
    if subject.kl and (not causes or _misses_penalty(search)):
        # A penalty that is not detached makes weights depend on lengths in no simple way.
        causes = [cause for cause in causes if not cause.startswith("Lengths enter")] + [
            "With kl set, the update must hold the gradient of the KL divergence over whole "
            "answers. One way is to subtract kl times the answer's summed log-ratio from its "
            "reward, before the baseline. That log-ratio needs a detach, or old_logp."
        ]
    if subject.is_loss and not causes and _is_straight_on_first_tokens(subject):
        causes.append(
            "An answer's tokens do not all get its advantage alone. Look for a weight or a "
            "baseline that depends on the token or on logp, a missing detach, or a mask that is "
            "off by one."
        )
    return causes


def _length_causes(subject: Subject) -> list[str]:
    """Change one answer's length, and watch its own weight and its neighbor's."""
    rewards = subject.ordinary()

    def weights(own_length: int) -> Floats:
        lengths = subject.batch(PLAIN_LENGTH)
        lengths.flat[0] = own_length
        return subject(rewards, lengths).ravel()

    plain, longer, full = weights(PLAIN_LENGTH), weights(PLAIN_LENGTH + 2), weights(WIDTH)
    slack = 1e-5 * np.abs(plain).max()
    moved = np.abs(longer - plain) > slack
    if not moved.any():
        if subject.is_loss and np.abs(full - plain).max() > slack:
            how = "masked" if abs(full[0]) <= slack else "weighted or rewarded differently"
            return [f"Truncated answers, or long ones, are {how}. Treat them like any other."]
        is_far = not subject.is_loss and _far(subject, rewards)
        return ["Weights depend on the lengths of some answers."] * is_far
    fix = "Sum over each answer's tokens, and divide by a constant."
    if not moved[0]:
        return [f"The divisor comes from the other answers, so it differs between batches. {fix}"]
    if not moved[1:].any():
        return [
            f"An answer's weight depends on its own length, as with a mean over its tokens. {fix}"
        ]
    if np.allclose(longer[moved] / plain[moved], longer[0] / plain[0], rtol=1e-4):
        return [f"The divisor counts the batch's tokens, or a micro-batch's. {fix}"]
    return [
        "Lengths enter a baseline or a divisor that several answers share. Weight each answer "
        f"equally in the baseline, leaving out its whole rollout. {fix}"
    ]


def _far(subject: Subject, rewards: Floats) -> bool:
    plain = subject(rewards)
    return any(not np.allclose(subject(rewards, length), plain) for length in (1, 100, 40_000))


def _misses_penalty(search: Search) -> bool:
    """Whether it changes the direction where the penalty is the whole gradient."""
    # The answers are equally long, so that no divisor is blamed on the penalty.
    penalty = Tokens(
        [0.2, 0.3, 0.5], ["ba", "ab", "aa"], [0] * 3, [0.5, 0.1, 0.4], search.subject.kl
    )
    found = measure(search, Probe((penalty,), search.subject.groups), 0, 256)
    return bool(found.low.max() > found.high.min() or found.low.max() <= 0)


def _is_straight_on_first_tokens(subject: Subject) -> bool:
    rewards = subject.ordinary()
    first_group, whole = rewards * (np.arange(subject.rows) == 0)[:, None], subject(rewards)
    sums = [subject(k * rewards) / k for k in (1e-4, -1, 1000)]
    sums.append(subject(first_group) + subject(rewards - first_group))
    return all(np.allclose(found, whole, rtol=1e-3, atol=1e-5) for found in sums)
