"""The traits and the belief of the paper's stylised players."""

from dataclasses import dataclass

from mesa_gabm.turns import KeyedRandom


@dataclass
class Mind:
    """Traits from 0 to 1.

    Attributes:
        belief: What the others will do, as a share of the largest action.
    """

    cooperation: float
    fairness: float
    rationality: float
    update: float
    noise: float
    belief: float = 0.5

    def observe(self, share: float) -> None:
        self.belief += self.update * (share - self.belief)

    @property
    def least_share(self) -> float:
        """Fehr and Schmidt's acceptance threshold, envy / (1 + 2 envy), with fairness as the envy."""
        return self.fairness / (1 + 2 * self.fairness)

    @property
    def reciprocal_share(self) -> float:
        """Conditional cooperation: the fairer a player, the more they match what they expect."""
        return (1 - self.fairness) * self.cooperation + self.fairness * self.belief


def human_like(noise: KeyedRandom) -> Mind:
    draws = noise.generator()
    return Mind(draws.beta(3, 4), draws.beta(4, 3), draws.beta(2, 2), update=0.3, noise=0.15)


def llm_like(noise: KeyedRandom) -> Mind:
    return Mind(0.65, 0.5, 0.7 + 0.2 * noise.uniform(), update=0.5, noise=0.08)


MINDS = {"human-like": human_like, "llm-like": llm_like}
