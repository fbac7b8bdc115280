"""Mistakes in the return."""

import numpy as np

from mcspec_check.replay.arrays import scan
from mcspec_check.replay.steps import Bools, Floats, Ints, Steps
from mcspec_check.replay.tolerance import OVERFLOW
from mcspec_check.replay.variants.base import Variant

PAYS_AT_THE_END = "pays-at-the-end"


class SumNotMean(Variant, form="sum-not-mean"):
    sentence = "the rewards are summed but not divided by the steps left, T-t"
    line, only = "divide", "mean"

    def steps_left(self, steps: Steps) -> Ints:
        return np.ones_like(steps.t)


class DividesByHorizon(Variant, form="divides-by-horizon"):
    sentence = "the return is divided by T, not by the steps left, T-t"
    line, only = "divide", "mean"

    def steps_left(self, steps: Steps) -> Ints:
        return super().steps_left(steps) + steps.t


class WholeEpisodeReturn(Variant, form="whole-episode-return"):
    sentence = "every step is given the return of step 0"
    line = "span"

    def returns(self, steps: Steps, counted: Bools | None) -> Floats:
        return super().returns(steps, counted)[:, steps.starts].repeat(steps.lengths, axis=1)


class SkipsOwnReward(Variant, form="skips-own-reward"):
    sentence = "the return starts one reward late"

    def rewards(self, steps: Steps, counted: Bools | None) -> Floats:
        rewards = np.roll(super().rewards(steps, counted), -1)
        rewards[steps.stops - 1] = 0
        return rewards


class SkipsOwnStep(SkipsOwnReward, form="skips-own-reward/late"):
    """The mean is over the later steps alone. The discount still starts at this one."""

    def steps_left(self, steps: Steps) -> Ints:
        return np.maximum(super().steps_left(steps) - 1, 1)

    def returns(self, steps: Steps, counted: Bools | None) -> Floats:
        return super().returns(steps, counted) * self.gamma


class FinalRewardLost(Variant, form="final-reward-lost"):
    sentence = "the last reward of an episode is read as 0"

    def rewards(self, steps: Steps, counted: Bools | None) -> Floats:
        rewards = super().rewards(steps, counted).copy()
        rewards[steps.stops - 1] = 0
        return rewards


class OwnRewardOnly(Variant, form="own-reward-only"):
    sentence = "a step's own reward is taken for its return"
    line = "span"

    def returns(self, steps: Steps, counted: Bools | None) -> Floats:
        return np.array([steps.reward, np.abs(steps.reward)])


class SumsThePast(Variant, form="sums-the-past"):
    sentence = "the return is built in a forward pass, so it holds past rewards and not future ones"
    line = "span"

    def add_up(self, steps: Steps, discounts: Floats, G: Floats) -> None:
        discounts[steps.starts] = 0
        scan(discounts, G)

    def steps_left(self, steps: Steps) -> Ints:
        return steps.t + 1


class SumsThePastOverStepsLeft(SumsThePast, form="sums-the-past/steps-left"):
    """The sum is divided by T-t, not by the steps taken."""

    only = "mean"
    steps_left = Variant.steps_left


class DiscountIgnored(Variant, form="discount-ignored"):
    sentence = "γ is accepted but not used"
    line, only = "discount", "discounted"

    def discounts(self, steps: Steps, counted: Bools | None) -> Floats:
        return np.ones(len(steps.reward))


class DiscountsOwnReward(Variant, form="discounts-own-reward"):
    sentence = "a step's own reward is discounted too: G = γ(G + r), not r + γG"
    line, only = "discount", "discounted"

    def returns(self, steps: Steps, counted: Bools | None) -> Floats:
        return super().returns(steps, counted) * self.gamma


class DiscountsTheReward(DiscountIgnored, DiscountsOwnReward, form="discounts-the-reward"):
    sentence = "the reward is discounted in place of the later return: G = G + γr, not r + γG"


class DiscountsFromTheStart(Variant, form="discounts-from-the-start"):
    sentence = "the power of γ counts from step 0, not from the visit"
    line, only = "discount", "discounted"

    def returns(self, steps: Steps, counted: Bools | None) -> Floats:
        return super().returns(steps, counted) * self.gamma**steps.t


class ReturnAddedTwice(Variant, form="return-added-twice"):
    sentence = "the later return is added twice: G += r + γG, not G = r + γG"
    line, only = "discount", "discounted"

    def discounts(self, steps: Steps, counted: Bools | None) -> Floats:
        return super().discounts(steps, counted) + 1

    def add_up(self, steps: Steps, discounts: Floats, G: Floats) -> None:
        super().add_up(steps, discounts, G)
        G[~np.isfinite(G)] = OVERFLOW**2  # or it would spoil the other pairs' means


class RepeatDropsReward(Variant, form="repeat-drops-reward/zeroed"):
    """The skipped step still discounts."""

    sentence = "skipping a repeated pair also drops its reward from the earlier returns"

    def rewards(self, steps: Steps, counted: Bools | None) -> Floats:
        rewards = super().rewards(steps, counted)
        return rewards if counted is None else rewards * counted


class RepeatDropsStep(RepeatDropsReward, form="repeat-drops-reward"):
    def discounts(self, steps: Steps, counted: Bools | None) -> Floats:
        discounts = super().discounts(steps, counted)
        return discounts if counted is None else np.where(counted, discounts, 1)


class DiscountedLastReward(Variant, form=f"{PAYS_AT_THE_END}/discounted"):
    """This and its forms are no fault in a world that pays only at the end of an episode."""

    sentence = "each step is given the episode's last reward"
    line, only = "span", "discounted"

    def rewards(self, steps: Steps, counted: Bools | None) -> Floats:
        rewards = np.zeros_like(steps.reward)
        rewards[steps.stops - 1] = steps.reward[steps.stops - 1]
        return rewards


class LastReward(DiscountedLastReward, DiscountIgnored, form=PAYS_AT_THE_END):
    pass


class EpisodeTotal(WholeEpisodeReturn, DiscountIgnored, form=f"{PAYS_AT_THE_END}/total"):
    sentence = "each step is given the episode's total"
    only = "discounted"
