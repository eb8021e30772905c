"""What a check asks of the thing under test, be it an advantage function or a whole loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._estimators.memory import Question
from .._types import Floats
from ..problems import Bandit
from ..problems._choice import Choice
from ._probes import Probe

# Whole numbers, then values that binary floats round in different directions.
TIED_VALUES = (0.0, 1.0, 0.1, 0.35, 0.7, 0.3, 0.9, 1 / 3, 10.7, 100.1)
PLAIN_LENGTH = 4  # of every answer, where lengths are not what is being tried

# For a batch, one sample's position and its outcome: the weights on that sample's scores, and the
# size of the numbers that they were computed from.
Responder = Callable[[Question, int, int], tuple[Any, float]]


class Subject(ABC):
    inputs: tuple[str, ...] = ()  # what comes with the rewards in each question
    effort = 1.0  # costlier calls get fewer swaps
    coarseness = 1.0  # how much more rounding to allow for than in one float32 formula
    kl = 0.0
    objective: Callable[[float], float] | None = None
    is_loss = is_binary = is_stateful = is_random = False
    replays_agree = True

    def __init__(self, group_size: int, groups: int | None) -> None:
        self.group_size, self.groups, self.rows = group_size, groups, groups or 1
        self.shape = (group_size,) if groups is None else (groups, group_size)
        self.size = self.rows * group_size

    @abstractmethod
    def watched(self) -> AbstractContextManager[object]:
        """Check the contract on entry, and refuse hidden state by the exit."""

    @abstractmethod
    def __call__(self, rewards: Floats, lengths: ArrayLike = PLAIN_LENGTH) -> Floats:
        """Each sample's advantage, with no history."""

    @abstractmethod
    def in_turn(self) -> Callable[[Floats, Floats], Floats]:
        """A function that takes batches in turn, each with a prior one, and may return NaN."""

    @abstractmethod
    def dress(self, bandit: Bandit, style: int) -> Choice:
        """The same rewards, with the lengths or tokens that it needs. Style 0 is ordinary."""

    @abstractmethod
    def scores(self, choice: Choice) -> Floats:
        """The scores that a response weights, in the shape (outcomes, weights, logits)."""

    @abstractmethod
    def responder(self, probe: Probe) -> Responder: ...

    @abstractmethod
    def commutes(self, probe: Probe, question: Question, axis: int) -> bool:
        """Whether shifting this batch along `axis` only shifts the answer."""

    @abstractmethod
    def calls_to_enumerate(self, probe: Probe) -> float: ...

    @abstractmethod
    def enumerated(self, probe: Probe) -> Floats:
        """The exact expected estimate."""

    @abstractmethod
    def rerun(self, probe: Probe) -> str:
        """Python that gives the expected estimate on a `problem`."""

    def reads_padding(self) -> bool:
        return False

    def target(self, choice: Choice) -> Floats:
        """The gradient that the estimate should equal."""
        return choice.true_gradient

    def batch(self, values: ArrayLike) -> Floats:
        """A batch that holds `values` in every group."""
        return np.broadcast_to(values, self.shape).astype(np.float64)

    def ordinary(self, seed: int = 0) -> Floats:
        """A batch of standard normal rewards."""
        return np.random.default_rng(seed).standard_normal(self.shape)

    def plain_batches(self) -> list[Floats]:
        """Inputs for the contract, so that a fault is shown on one that is easy to read."""
        rng = np.random.default_rng(0)
        if self.is_binary:
            return [self.batch(rng.random(self.shape) < p) for p in [0.5, 0, 1] + [0.5] * 8]
        batches = [self.batch(np.arange(self.size).reshape(self.shape))]
        batches += [self.batch(value) for value in TIED_VALUES]
        return batches + [self.batch(rng.integers(low, 2 - low, self.shape)) for low in (0, -9) * 4]

    def questions(self, probe: Probe, count: int, rng: np.random.Generator) -> Iterator[Question]:
        """Independent batches of `probe`, drawn a few at a time."""
        most = max(1, 65_536 // self.size)
        for start in range(0, count, most):
            length = min(most, count - start)
            drawn = probe.sample(rng, length, self.group_size)
            if "prior_rewards" in self.inputs:
                drawn["prior_rewards"] = probe.sample(rng, length, self.group_size)["rewards"]
            rewards, *inputs = (
                drawn[k].reshape(-1, *self.shape) for k in ("rewards", *self.inputs)
            )
            for batch, *values in zip(rewards, *inputs, strict=True):
                yield Question(batch, dict(zip(self.inputs, values, strict=True)))


def name_in_code(function: object) -> str:
    """How a reader's own script most likely refers to `function`."""
    is_named = isinstance(function, FunctionType | type) and function.__name__.isidentifier()
    return function.__name__ if is_named else "function"  # type: ignore[attr-defined]


def shifted(question: Question, axis: int) -> Question:
    inputs = {name: np.roll(values, 1, axis) for name, values in question.inputs.items()}
    return Question(np.roll(question.rewards, 1, axis), inputs)
