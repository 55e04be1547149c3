"""What a verdict's reader must know before acting on it."""

from ...store.reader import Results
from .checks import FEWEST_CONTROLS, surrogates_needed
from .decision import VerdictTest
from .setup import SIZE_TOLERANCE, AuditSetup

_REFERENCE_TOLERANCE = 0.02
"""References lack 1% of the rows. Lazy linear models that lacked 3% were cleared one time in six."""
_SIZE_RISK = (
    "Models of another size accuse honest owners, or clear dishonest ones, more often than the level."
)
_FIT_RISK = "A model with other data, another recipe or a temperature can then be wrongly cleared or accused."


def calibration_problems(
    results: Results, setup: AuditSetup, test: VerdictTest, controls_left_out: int = 0
) -> list[str]:
    """Each reason why a verdict may be wrong more often than its level."""
    models = setup.models_are
    found = [f"The study failed its health check. {each}" for each in results.record.facts.failed_checks]
    if setup.sizes_differ:
        found.append(
            f"Uncalibrated, so no verdict is given: the owner trained on {setup.train_size:,} samples and "
            f"the {models} on {setup.surrogate_size:,}, over {SIZE_TOLERANCE:.0%} apart. {_SIZE_RISK} Run "
            "the study with a train.share that matches, or with verdict.references for an owner who trained "
            "on all of its data."
        )
    elif setup.widening > 1:
        found.append(
            f"Uncalibrated: the owner has other data than the {models}, which can only partly be allowed "
            "for. Do not accuse anyone on this verdict alone; a canary audit does not depend on the data."
        )
    elif setup.surrogate_size is None:
        found.append(
            "Uncalibrated: the study does not say how many samples its surrogates were trained on (the "
            f"import file's `train_size`). {_SIZE_RISK}"
        )
    elif setup.train_size is None:
        found.append(
            f"Uncalibrated: the owner's training size was not given, so it may differ from the {models}' "
            f"{setup.surrogate_size:,} samples. {_SIZE_RISK} Give it to `plan` or `verify` as --train-size."
        )
    elif setup.references and abs(setup.surrogate_size / setup.train_size - 1) > _REFERENCE_TOLERANCE:
        found.append(
            f"Uncalibrated: the owner trained on {setup.train_size:,} samples, D_u included, and the "
            f"{models} on {setup.surrogate_size:,}. They vary so little that they stand only for an "
            "owner who trained on the study's whole table. Give the study that owner's table."
        )
    if test.ranking.size < (needed := surrogates_needed(setup.level)):
        found.append(
            f"Uncalibrated: at the level {setup.level:g} the fit check needs {needed:,} {models} to rank "
            f"among, and there are {test.ranking.size:,}. {_FIT_RISK} Run the study with more."
        )
    if controls_left_out:
        found.append(
            f"Uncalibrated: {controls_left_out:,} of the plan's controls have no response, so the model "
            f"could not be fully checked against the {models}. {_FIT_RISK} Add their responses."
        )
    elif (controls := int(test.queries.controls.sum())) < FEWEST_CONTROLS:
        found.append(
            f"Uncalibrated: there are {controls or 'no'} controls, which are validation samples, and "
            f"checking the model against the {models} takes {FEWEST_CONTROLS} or more. {_FIT_RISK} "
            "A new plan includes them, if the study has any."
        )
    return found


def caveats(results: Results, setup: AuditSetup, test: VerdictTest) -> list[str]:
    probes, found = setup.cube.probes, []
    roles = probes.roles[test.queries.probes]
    if results.record.settings.defence.binds_the_owner:
        found.append("The surrogates answered through the study's defence. The owner must use the same.")
    if setup.cheats == "work":
        found.append("With --cheats work, an owner who skipped some of the people can be cleared.")
    elif setup.skipping is None:
        remedy = "Run it again" if results.kind.trains else "Import it with the array `skipping`"
        found.append(
            "The study has no owner who skips people, so it cannot rule one out, and clears nobody. "
            f"{remedy}, or test only the amount of work with --cheats work."
        )
    if "forget" in roles and "copy" in roles:
        found.append(
            "There are near copies among the queries, so the responses on the forget set itself can name a "
            "person, but cannot clear the owner."
        )
    elif "forget" in roles:
        found.append(
            "The owner knows the forget set, and can pass by altering the responses on it."
            + " Near copies (forget.copies) make that harder." * setup.cube.task.has_cells
        )
    asked = set(setup.people(test.queries.probes[test.queries.personal]))
    if unasked := len((forgotten := set(setup.people(probes.having("forget")))) - asked):
        found.append(
            f"{unasked:,} of the {len(forgotten):,} forgotten people are not asked about, so an owner who "
            "kept only some of those would not be caught."
        )
    return found
