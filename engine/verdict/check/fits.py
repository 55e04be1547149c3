"""Fit the user's recipe on all cores, and keep only each model's answers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import cpu_count

from ...arrays import Floats, Ints
from ...data.dataset import Dataset
from ...errors import UserError, suggest
from ...models.estimators.recipes import BUILT_IN, Recipe, require_estimator
from ...models.user_code.calling import kind_of
from ...progress import Progress
from ...study.paths import short_name
from ...workers import Workers

Builder = str | Callable[..., Any]


@dataclass(frozen=True)
class Fit:
    rows: Ints
    seed: int | None
    in_order: bool = False
    """As the user would fit it. Otherwise the rows are shuffled, and every generator is seeded."""


def recipe_of(model: Builder, dataset: Dataset, labels_as_written: bool) -> Recipe:
    if isinstance(model, str):
        if model not in BUILT_IN and ".py:" not in model:
            raise UserError(f"--model is {model!r}. Write it as FILE.py:NAME. {suggest(model, BUILT_IN)}")
        recipe = Recipe(model, dataset, labels_as_written)
    elif hasattr(model, "fit") and not isinstance(model, type):
        raise UserError(f"model is {kind_of(model)}. Give a function that returns a new, unfitted one.")
    else:
        name = getattr(model, "__name__", "model")
        recipe = Recipe(f"{name}()", dataset, labels_as_written, model)
    built, name = recipe.build(0), short_name(recipe.kind)
    if hasattr(built, "state_dict") and not hasattr(built, "fit"):
        raise UserError(f"{name} returned a torch module. Wrap it, with its training loop, in an estimator.")
    require_estimator(recipe.kind, built, dataset.supervised)
    try:
        parts = list(built.get_params().values())
    except AttributeError:  # A user's own class may lack the method, or not keep its arguments.
        parts = []
    if fitted := [each for each in (built, *parts) if hasattr(each, "fit") and _is_fitted(each)]:
        raise UserError(
            f"{name} returned a model with {kind_of(fitted[-1])} that is fitted already. The check fits your "
            "recipe itself, so return a new, unfitted estimator. Give the deployed one as --function."
        )
    recipe.require_another(built)
    return recipe


def _is_fitted(estimator: Any) -> bool:
    """By scikit-learn's convention. Its own test would call a transformer with nothing to learn fitted."""
    learnt = {name for name, value in getattr(estimator, "__dict__", {}).items() if value is not None}
    return "_Booster" in learnt or any(name.endswith("_") and not name.startswith("__") for name in learnt)


def can_replay(recipe: Recipe, seed: int | None) -> bool:
    if recipe.kind in BUILT_IN:
        if seed is not None:
            raise UserError("--seed is for a replay of your own recipe. Give that as --model FILE.py:NAME.")
        return False
    taken = recipe.function.parameters.get("seed")
    if taken is None and seed is not None:
        raise UserError(f"{short_name(recipe.kind)} takes no `seed`. Add that argument, or leave out --seed.")
    return taken is None or seed is not None or taken.default is not taken.empty


@contextmanager
def fitting(
    recipe: Recipe, asked: Ints, most: int, progress: Progress
) -> Iterator[Callable[[str, Sequence[Fit]], Floats]]:
    """Gives a function from up to `most` fits to their answers, fits × `asked`."""
    with ExitStack() as stack:
        count = min(cpu_count(), most)
        pool = stack.enter_context(closing(Workers(recipe, count))) if count > 1 else None

        def run(stage: str, fits: Sequence[Fit]) -> Floats:
            progress.start(stage, len(fits))
            jobs = [(place, _answers, (fit, asked)) for place, fit in enumerate(fits)]
            here = ((place, function(recipe, *arguments)) for place, function, arguments in jobs)
            found = np.empty((len(fits), len(asked)))
            for place, answers in pool.run(jobs) if pool else here:
                found[place] = answers
                progress.advance()
            return found

        yield run


def _answers(recipe: Recipe, fit: Fit, asked: Ints) -> Floats:
    fitted = recipe.fit_in_order(fit.rows, fit.seed) if fit.in_order else recipe.fit(fit.rows, fit.seed or 0)
    dataset = recipe.dataset
    return dataset.supervised.answers(recipe.predict(fitted, asked), dataset.labels[asked])
