"""What the engines ask of a problem."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._arguments import refusal
from .._types import Floats, Integers

LARGEST_BATCH = 1_000_000  # rewards


class Batches(NamedTuple):
    """Arrays of the shape (repetitions, batch size), or (repetitions, rows, batch size)."""

    rewards: Floats
    choices: NDArray[Any]  # the actions taken, in the form that the problem's `estimate` reads
    lengths: NDArray[Any] | None = None

    @property
    def inputs(self) -> dict[str, NDArray[Any]]:
        """What an estimator can ask for beside the rewards."""
        return {} if self.lengths is None else {"lengths": self.lengths}


class Problem(ABC):
    """An outcome is all that one sample can do and receive, Gaussian noise aside."""

    has_steps: ClassVar[bool] = False

    @property
    def offers(self) -> tuple[str, ...]:
        """The names in its batches' `inputs`."""
        return ("lengths",) if self.has_lengths else ()

    @property
    def has_lengths(self) -> bool:
        return False

    @property
    @abstractmethod
    def true_gradient(self) -> Any: ...

    @property
    def logits(self) -> int:
        """Numbers in one estimate."""
        return int(np.size(self.true_gradient))

    @property
    def rows(self) -> int:
        """Rewards in one outcome: an episode's steps, or the number of prompts."""
        return 1

    @property
    def largest_batch(self) -> int:
        """The largest batch size that an engine will hold in memory."""
        return LARGEST_BATCH // self.rows

    @property
    @abstractmethod
    def is_noisy(self) -> bool: ...

    @property
    @abstractmethod
    def probabilities(self) -> Floats:
        """The chance of each outcome."""

    @property
    def outcome_count(self) -> int:
        return len(self.probabilities)

    @abstractmethod
    def batches(self, outcomes: Integers) -> Batches:
        """The noise-free batches for outcome numbers of the shape (repetitions, batch size)."""

    def sample(self, rng: np.random.Generator, repetitions: int, batch_size: int) -> Batches:
        outcomes = rng.choice(self.outcome_count, (repetitions, batch_size), p=self.probabilities)
        return self.batches(outcomes)

    def sample_means(self, rng: np.random.Generator, repetitions: int, batch_size: int) -> Floats:
        """The mean reward of each of some batches, as a batch of one."""
        means: Floats = self.sample(rng, repetitions, batch_size).rewards.mean(-1, keepdims=True)
        return means

    @abstractmethod
    def estimate(self, advantages: Floats, batches: Batches) -> Floats:
        """One gradient estimate for each batch."""

    def _store(self, **checked: Any) -> None:
        """Replace a frozen problem's fields with their checked values."""
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def as_problem(problem: object) -> Problem:
    if not isinstance(problem, Problem):
        raise refusal(
            "problem", problem, "a TwoAction(), Bandit(), Answers(), Prompts() or Episode()"
        )
    return problem


def draw(method: Callable[[tuple[int, ...]], NDArray[Any]], shape: tuple[int, ...]) -> NDArray[Any]:
    """Random numbers with the longest axis last in memory, as NumPy is slow along short ones."""
    order = sorted(range(len(shape)), key=lambda axis: (shape[axis], -axis))
    drawn = method(tuple(shape[axis] for axis in order))
    return drawn.transpose([order.index(axis) for axis in range(len(shape))])


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Guard a cached array against a caller who edits it in place."""
    array.flags.writeable = False
    return array
