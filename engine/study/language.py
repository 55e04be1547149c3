"""What a study of a language model needs, and which settings mean nothing for text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .surrogates import SurrogateStudy


def check_language(study: "SurrogateStudy") -> None:
    data, train = study.data, study.train
    if study.model.kind != "language":
        if given := [f"data.{key}" for key in data.text_columns] + ["model.base"] * bool(study.model.base):
            raise ValueError(
                f'{given[0]} is for a language model. Set model.kind = "language", or remove it.'
            )
        if data.author_rows:
            raise ValueError("data.author_rows is for a language model's texts. Remove it.")
        if not data.named_task.has_cells:
            raise ValueError(
                f'data.task = "{data.task}" needs model.kind = "language". Set that, or remove it.'
            )
        return
    if not study.model.base:
        raise ValueError(
            'model.kind = "language" needs model.base: a Hugging Face name, such as "EleutherAI/pythia-14m", '
            'or a folder, such as "./base".'
        )
    if list(data.text_columns) not in (["text"], ["prompt", "answer"]):
        raise ValueError(
            "A language model learns either the column in data.text, or data.answer after data.prompt. Give "
            "the first key alone, or the other two."
        )
    refusals = {
        "train.private": (train.private, "adapters are not trained with DP-SGD"),
        "unlearn.private": (study.unlearn.private, "adapters are not trained with DP-SGD"),
        "train.augment": (train.augment, "it changes images"),
        "forget.copies": (study.forget.copies, "near copies are made of cells or pixels"),
        "`neighbours` in audit.protocols": (
            "neighbours" in study.audit.protocols,
            "texts have no distance here",
        ),
    }
    for key, (used, reason) in refusals.items():
        if used:
            raise ValueError(f"{key} does not apply to text: {reason}. Remove it.")
