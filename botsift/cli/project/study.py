"""Plan a study, and run its variants as DVC experiments.

DVC's run cache restores every stage that has run before, so a rerun resumes a study.
"""

import io
import json
import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from botsift.cli.project.experiments import format_param_value, read_metrics_file, run_experiment
from botsift.cli.project.study_file import (
    DATA_KEYS,
    LLMS_PATH,
    PATH_KEYS,
    Params,
    Study,
    Variant,
    find_study_path,
    flatten_params,
    load_llms,
    load_study,
)
from botsift.core.errors import BotsiftError
from botsift.core.settings import read_yaml
from botsift.pipeline.defaults import get_default_params
from botsift.report.study import VariantResult, check_study_outputs, write_study

logger = logging.getLogger(__name__)

PARAMS_PATH = Path("params.yaml")


@dataclass(frozen=True)
class StudyPlan:
    """The variants of a study that will run. All params are flattened."""

    name: str
    study: Study
    path: Path  # the file that defines `study`
    current_params: Params  # params.yaml
    overrides: Params  # from the command line, for every variant
    variants: dict[str, Params]  # the complete params, by variant name
    exclusion_reasons: dict[str, str]  # by the name of each variant that will not run

    def list_input_paths(self) -> set[Path]:
        """Return the study's own files, and the data and labels of every variant."""
        paths = {self.path, PARAMS_PATH, LLMS_PATH}
        for params in self.variants.values():
            paths.update(Path(str(params[key])) for key in DATA_KEYS)
        return paths


def plan_study(name: str | None, assignments: Sequence[str], skipped: Collection[str]) -> StudyPlan:
    """Return the plan of the study `name` in the project at the working directory.

    Args:
        name: A study's name or path. None plans one variant, which is params.yaml itself.
        assignments: KEY=VALUE overrides. A variant's own values take precedence over them.
        skipped: The names of variants to exclude.
    """
    if not Path("dvc.yaml").is_file():
        raise BotsiftError("Run studies in the project's directory, beside dvc.yaml.")
    if name:
        path = find_study_path(name)
        name, study = load_study(name)
    else:
        path, name = PARAMS_PATH, "-S"
        study = Study(title="", variants=[Variant(name=PARAMS_PATH.name)])
    llms = load_llms()
    exclusion_reasons = _find_excluded_variants(name, study, llms, skipped)
    current_params = flatten_params(read_yaml(PARAMS_PATH))
    overrides = dict(map(_parse_assignment, assignments))
    included = [variant for variant in study.variants if variant.name not in exclusion_reasons]
    _check_overrides(name, study, included, overrides)
    variants = {}
    for variant in included:
        llm_params = llms[variant.llm] if variant.llm else {}
        params = current_params | study.set | overrides | llm_params | variant.set
        if unknown_keys := sorted(params.keys() - current_params.keys()):
            raise BotsiftError(f"{name}: {', '.join(unknown_keys)} is not in params.yaml.")
        variants[variant.name] = params
    return StudyPlan(name, study, path, current_params, overrides, variants, exclusion_reasons)


def run_study(plan: StudyPlan, output_directory: Path) -> list[Path]:
    """Run `plan`, and return the files written to `output_directory`, the Markdown file first."""
    stem, inputs = output_directory / plan.name, plan.list_input_paths()
    check_study_outputs(stem, inputs)  # before any training
    variants = [variant for variant in plan.study.variants if variant.name in plan.variants]
    results = []
    for number, variant in enumerate(variants, start=1):
        logger.info("Variant %d of %d: %s", number, len(variants), variant.name)
        results.append(_run_variant(plan, variant, number))
    return write_study(
        stem,
        results,
        title=plan.study.title,
        citation=plan.study.quoted,
        notes=_list_notes(plan, results[0]),
        inputs=inputs,
    )


def _find_excluded_variants(
    name: str, study: Study, llm_names: Collection[str], skipped: Collection[str]
) -> dict[str, str]:
    """Return the reason for each variant that is `skipped` or needs an unconfigured LLM."""
    variant_names = [variant.name for variant in study.variants]
    if unknown_names := sorted(set(skipped) - set(variant_names)):
        raise BotsiftError(
            f"{name} has no variant {unknown_names[0]!r}, only: {', '.join(variant_names)}."
        )
    reasons = {}
    for variant in study.variants:
        if variant.name in skipped:
            reasons[variant.name] = "it was skipped"
        elif variant.llm is not None and variant.llm not in llm_names:
            reasons[variant.name] = f"{LLMS_PATH} does not set up {variant.llm}"
    if len(reasons) == len(variant_names):
        raise BotsiftError(f"Every variant of {name} is skipped, or needs an LLM in {LLMS_PATH}.")
    return reasons


def _check_overrides(
    name: str, study: Study, variants: Sequence[Variant], overrides: Params
) -> None:
    """Raise BotsiftError if `overrides` would change the value that distinguishes a row."""
    varied_keys = {key for variant in study.variants for key in variant.list_keys()}
    for key in sorted(varied_keys & overrides.keys() & study.set.keys()):
        for variant in variants:
            if key not in variant.list_keys() and overrides[key] != study.set[key]:
                raise BotsiftError(
                    f"-S {key}: {name} varies this param, and its row {variant.name!r} requires "
                    f"{key}={format_param_value(study.set[key])}. Remove the option."
                )


def _parse_assignment(assignment: str) -> tuple[str, object]:
    key, separator, text = assignment.partition("=")
    if not separator:
        raise BotsiftError(f"-S {assignment}: expected KEY=VALUE.")
    if key in PATH_KEYS:
        return key, text
    try:
        return key, YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError) as error:  # an impossible date raises ValueError
        problem = getattr(error, "problem", None) or error
        raise BotsiftError(f"-S {key}: the value is not valid YAML: {problem}.") from None


def _run_variant(plan: StudyPlan, variant: Variant, number: int) -> VariantResult:
    experiment = "-".join(re.findall("[a-z0-9]+", f"{plan.name} {number} {variant.name}".lower()))
    if not run_experiment(experiment, plan.variants[variant.name], plan.current_params):
        raise BotsiftError(
            f"The study failed at its variant {variant.name!r}. Fix the error or --skip the "
            "variant, then rerun the study: finished variants are not trained again."
        )
    runs_csv = io.StringIO(read_metrics_file(experiment, "runs.csv"))
    run_metrics = pl.read_csv(runs_csv, schema_overrides={"fold": pl.String})
    record = json.loads(read_metrics_file(experiment, "record.json"))
    changed_params = _list_changed_params(plan.variants[variant.name])
    return VariantResult(
        variant.name, experiment, run_metrics, record, variant.published, changed_params
    )


def _list_changed_params(params: Params) -> list[str]:
    """Return KEY=VALUE for each of `params` that differs from its default."""
    defaults = flatten_params(get_default_params())
    return [
        f"{key}={format_param_value(value)}"
        for key, value in params.items()
        if key not in defaults or value != defaults[key]
    ]


def _list_notes(plan: StudyPlan, reference: VariantResult) -> list[str]:
    notes = [f"Not run: {name}, since {reason}." for name, reason in plan.exclusion_reasons.items()]
    if reference.name != plan.study.variants[0].name:
        notes.append(f"The reference row is therefore {reference.name}.")
    if plan.study.data_sets:
        deviations = _list_deviations(plan, reference.record["data"]["accounts"])
        notes += [f"Deviation from the paper: {deviation}" for deviation in deviations]
    return notes


def _list_deviations(plan: StudyPlan, account_count: int) -> list[str]:
    study = plan.study
    deviations = [
        f"{key} is {value}, not {study.set[key]}."
        for key, value in plan.overrides.items()
        if key in study.set and study.set[key] != value
    ]
    if account_count not in study.data_sets.values():
        deviations.append(f"The data is not {' or '.join(study.data_sets)}.")
    return deviations + study.deviations
