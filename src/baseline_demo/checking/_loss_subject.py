"""A whole loss under test."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._estimators.memory import Question, same
from .._types import Floats
from ..problems import Bandit
from ..problems._choice import Choice
from ..problems._tokens import WIDTH
from ._backends import Batch, backend_for, breach
from ._dressing import with_tokens
from ._loss_update import REPETITIONS, enumerated_update, finite
from ._probes import Probe
from ._subject import PLAIN_LENGTH, Responder, Subject, name_in_code, shifted
from ._swaps import ROUNDING
from ._token_batches import TokenBatches, padded


class LossSubject(Subject):
    """A sample's weights are the slopes along its tokens, times the number of answers."""

    inputs, effort, is_loss = ("choices",), 0.25, True

    def __init__(
        self, loss: Callable[..., Any], group_size: int, groups: int, backend: str, kl: float
    ) -> None:
        super().__init__(group_size, groups)
        self.backend_name, self.backend, self.kl = backend, backend_for(loss, backend), kl
        self.coarseness = 1 if backend == "numpy" else 5  # the backward pass rounds as well

    @contextmanager
    def watched(self) -> Iterator[None]:
        lengths = 1 + np.arange(self.size).reshape(self.shape) % WIDTH
        batches = [self._plain(rewards, lengths) for rewards in self.plain_batches()]
        values = [self.backend.value(batch) for batch in batches]
        for batch, value in zip(batches, values, strict=True):
            finite(np.array([value, self.backend.along(batch, batch["mask"])]), batch)

        def ask_again() -> None:
            for batch, value in zip(batches, values, strict=True):
                if not same(np.array([value]), np.array([self.backend.value(batch)])):
                    fix = "Hold any state or randomness fixed, and check its advantages apart."
                    raise breach("gave two different answers", batch, f"{fix} See bd.stateful.")

        ask_again()
        self.backend.require_smooth(batches[0])
        yield
        ask_again()

    def __call__(self, rewards: Floats, lengths: ArrayLike = PLAIN_LENGTH) -> Floats:
        batch = self._plain(rewards, lengths)
        return finite(self._first_tokens(batch), batch)

    def in_turn(self) -> Callable[[Floats, Floats], Floats]:
        return lambda rewards, _: self._first_tokens(self._plain(rewards, PLAIN_LENGTH))

    def dress(self, bandit: Bandit, style: int) -> Choice:
        return with_tokens(bandit, style, self.kl)

    def scores(self, choice: Any) -> Floats:
        scores: Floats = choice.token_scores
        return scores

    def responder(self, probe: Probe) -> Responder:
        lay_out = self._layout(probe)

        def respond(question: Question, position: int, outcome: int) -> tuple[Floats, float]:
            batch = lay_out(question.rewards, question.inputs["choices"])  # type: ignore[arg-type]
            kind = position // self.group_size % len(probe.cycle)
            tokens, weights = np.flatnonzero(lay_out.has_score[kind, outcome]), np.zeros(WIDTH)
            weights[tokens] = self.size * self.backend.slopes(batch, position * WIDTH + tokens)
            return finite(weights, batch), 0.0

        return respond

    def commutes(self, probe: Probe, question: Question, axis: int) -> bool:
        lay_out = self._layout(probe)
        direction = np.random.default_rng(0).standard_normal((*self.shape, WIDTH))

        def slope(asked: Question, along: Floats) -> float:
            batch = lay_out(asked.rewards, asked.inputs["choices"])  # type: ignore[arg-type]
            return self.backend.along(batch, along.reshape(-1, WIDTH) * batch["mask"])

        before = slope(question, direction)
        after = slope(shifted(question, axis), np.roll(direction, 1, axis - 1))
        size = abs(before) + float(np.abs(question.rewards).max())
        return abs(after - before) <= ROUNDING * size

    def calls_to_enumerate(self, probe: Probe) -> float:
        return probe.batches(self.group_size) * self.size * 4  # finite differences visit each token

    def enumerated(self, probe: Probe) -> Floats:
        return np.atleast_2d(enumerated_update(probe.problem, self.backend, self.group_size).mean)

    def rerun(self, probe: Probe) -> str:
        backend = f', backend="{self.backend_name}"' * (self.backend_name != "numpy")
        seed = ", rng=0" * (probe.batches(self.group_size) > REPETITIONS)
        name = name_in_code(self.backend.loss)
        return f"bd.loss_update(problem, {name}, group_size={self.group_size}{backend}{seed})"

    def reads_padding(self) -> bool:
        """Whether padding has a gradient, or changes that of real tokens."""
        lengths = 1 + np.arange(self.size).reshape(self.shape) % (WIDTH - 1)
        rewards = self.ordinary()
        batch, rng = self._plain(rewards, lengths), np.random.default_rng(1)
        mask, direction = batch["mask"], rng.standard_normal(batch["mask"].shape)
        logp, ref_logp = (
            batch[k] - (1 - mask) * rng.random(mask.shape) for k in ("logp", "ref_logp")
        )
        other = batch | {"logp": logp, "old_logp": logp, "ref_logp": ref_logp}
        real, changed = (self.backend.along(b, direction * mask) for b in (batch, other))
        on_padding = self.backend.along(batch, direction * (1 - mask))
        slack = (
            25
            * ROUNDING
            * (abs(real) + abs(self.backend.along(batch, mask * rewards.reshape(-1, 1))))
        )
        return max(abs(on_padding), abs(changed - real)) > slack + 1e-9

    def _layout(self, probe: Probe) -> TokenBatches:
        return TokenBatches(probe.cycle, self.rows)  # type: ignore[arg-type]

    def _plain(self, rewards: Floats, lengths: ArrayLike) -> Batch:
        logp = np.full((*self.shape, WIDTH), -0.5)
        return padded(rewards, self.batch(lengths).astype(np.int64), logp, logp)

    def _first_tokens(self, batch: Batch) -> Floats:
        slopes = self.backend.slopes(batch, WIDTH * np.arange(self.size))
        return self.size * slopes.reshape(self.shape)
