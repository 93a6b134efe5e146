"""The arms of a comparison: their names, their controls, and what each is compared with."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import kmatch
from kmatch.errors import InputError, one_of
from kmatch.store.names import COMPARISON_FILES
from kmatch.training.catalogue import OBJECTIVES
from kmatch.training.folder import as_json
from kmatch.training.settings import Settings

_FOLDER_NAME = re.compile(r"\w[\w.+=-]{0,79}(?<!\.)")


@dataclasses.dataclass
class Arm:
    """One way of training.

    Attributes:
        settings: Those of each run, but for the seed.
        compared_with: Another arm's name, or None.
        added: Whether it is a control that the user did not list.
    """

    settings: Settings
    compared_with: str | None = None
    added: bool = False


def from_objectives(names: Sequence[str], shared: Settings) -> dict[str, Settings]:
    """An arm for each name, such as `rmib` or `rmib+tim-word`. That of `none` is called `plain`.

    With a teacher it is called `distilled`, and is compared with an arm `no-teacher`.
    """
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise InputError('arms is a list of objectives, as in ["rmib"], or maps names to Settings.')
    if shared.objectives:
        raise InputError("The shared settings take no objectives: name them in arms.")
    if not names and shared.teacher is None:
        raise InputError("There is nothing to compare: give an --objective or a --teacher.")
    bare = "plain" if shared.teacher is None else "distilled"
    arms: dict[str, Settings] = {}
    for name in names:
        objectives = tuple(part for part in name.split("+") if part not in ("none", bare))
        is_known = any(set(arm.objectives) == set(objectives) for arm in arms.values())
        if is_known or len(set(objectives)) < len(objectives):
            raise InputError(f"{name} repeats an objective or an arm. Give each once.")
        arms["+".join(objectives) or bare] = dataclasses.replace(shared, objectives=objectives)
    if shared.teacher is not None:
        alone = dataclasses.replace(shared, teacher=None, transfer=None, mine=0.0)
        return {"no-teacher": alone, bare: shared, **arms}
    return {bare: shared, **arms} if list(arms) == ["control"] else arms


def plan(given: Mapping[str, Settings], reference: str | None = None) -> dict[str, Arm]:
    """The given arms, after any controls that they lack, each knowing what it is compared with."""
    _check(given)
    reference = one_of("reference", next(iter(given)) if reference is None else reference, given)
    arms = {name: Arm(settings) for name, settings in given.items()}

    def stripped(name: str, objectives: tuple[str, ...]) -> Settings:
        settings = arms[name].settings
        kept = filter(_is_distillation, settings.objectives)
        return dataclasses.replace(settings, objectives=(*objectives, *kept))

    def twin(name: str, objectives: tuple[str, ...]) -> str | None:
        wanted = _identity(stripped(name, objectives))
        return next((key for key, arm in arms.items() if _identity(arm.settings) == wanted), None)

    for name, settings in given.items():
        if (objectives := _objectives(settings)) in ([], ["control"]):
            continue
        kind, bare = ("control", ("control",)) if _need_codes(objectives) else ("plain", ())
        if (control := twin(name, bare)) is None:
            taken = {key.casefold() for key in arms}
            control = f"{name}-{kind}" if kind in taken else kind
            if control.casefold() in taken:
                raise InputError(f"{name} needs a control, and {control} is not one. Rename it.")
            arms[control] = Arm(stripped(name, bare), added=True)
        arms[name].compared_with = control
    for name, arm in arms.items():
        if _objectives(arm.settings) == ["control"]:
            arm.compared_with = twin(name, ())
    # The reference is measured against these, so they are not measured against it in turn.
    beneath = [reference]
    while below := arms[beneath[-1]].compared_with:
        beneath.append(below)
    for name in given:
        if name not in beneath and arms[name].compared_with is None:
            arms[name].compared_with = reference
    if not any(arm.compared_with for arm in arms.values()):
        raise InputError(f"There is nothing to compare {reference} with: give another arm.")
    return dict(sorted(arms.items(), key=lambda item: not item[1].added))


def _check(given: Mapping[str, Settings]) -> None:
    if not given:
        raise InputError("There is nothing to compare: give at least one arm.")
    folders: dict[str, str] = {}
    for name, settings in given.items():
        if not (isinstance(name, str) and _FOLDER_NAME.fullmatch(name)):
            raise InputError(
                f"The arm {name!r} cannot name a folder. Use up to 80 letters, digits and _.+=-, "
                "with a letter or digit at each end."
            )
        if name.casefold() in COMPARISON_FILES:
            raise InputError(f"{name} is a file that the comparison writes. Rename the arm.")
        if (other := folders.setdefault(name.casefold(), name)) != name:
            raise InputError(f"The arms {other} and {name} are one folder on some systems.")
        if not isinstance(settings, Settings):
            raise InputError(f"The arm {name} must be a kmatch.Settings, not {settings!r:.80}.")


def _objectives(settings: Settings) -> list[Any]:
    """Those that a control goes without. Distillation belongs to the teacher, and so it stays."""
    return [each for each in settings.objectives if each != "none" and not _is_distillation(each)]


def _is_distillation(objective: Any) -> bool:
    return not isinstance(objective, str) and isinstance(objective, kmatch.objectives.Distillation)


def _need_codes(objectives: Sequence[Any]) -> bool:
    return any((OBJECTIVES[o] if isinstance(o, str) else o).needs_codes for o in objectives)


def _identity(settings: Settings) -> dict[str, Any]:
    objectives = [each for each in settings.objectives if each != "none"]
    return as_json(dataclasses.replace(settings, objectives=objectives, seed=0))
