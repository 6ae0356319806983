"""The `train_predict` stage."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sequester.errors import InputError, counted, listing
from sequester.files import json_text, remove_others, write_atomically
from sequester.study.models.coefficients import write_coefficients
from sequester.study.models.commands import Commands, FittedCommands
from sequester.study.models.in_data import in_data_digest
from sequester.study.models.input_digests import input_digest, table_digests
from sequester.study.models.learners import Learner, Predictor, learner_for
from sequester.study.models.output import Output
from sequester.study.models.registered import registered_output, registration_of
from sequester.study.models.samples import ModelInput, ModelInputs
from sequester.study.models.score_copies import notes_on_copies
from sequester.study.models.search import with_search
from sequester.study.models.store import (
    DIGESTS,
    THRESHOLD,
    write_input_digests,
    write_output,
    write_predictions,
)
from sequester.study.models.stored_forms import count_answered
from sequester.study.models.supplied import supplied_outputs
from sequester.study.models.warnings import feature_warnings, warnings_of_unknown_training
from sequester.study.sets.splits import Split, validation_splits
from sequester.study.sets.store import StoredSets
from sequester.study.study import Study
from sequester.study.workers import compute_for, run_all
from sequester.terminal import warn
from sequester.trail.digests import digest_of


@dataclass(frozen=True)
class _Made:
    """What came of one model."""

    outputs: dict[str, Output]
    digest: str | None = None
    notes: tuple[str, ...] = ()


def run_training(
    study: Study, *, only: list[str] | None = None, warnings: dict[str, list[str]] | None = None
) -> None:
    """Write the models' predictions for the validation splits and for every set."""
    stored, names = StoredSets(study), only or list(study.plan.models)
    # Hashed before the work, so that a file edited meanwhile makes the predictions stale.
    inputs = {name: input_digest(study, name) for name in names}
    remove_others(study.predictions, keep=())
    digests, notes = {}, {}
    for name in names:
        digests[name], notes[name] = _predict_every_set(stored, name)
        notes[name] += (warnings or {}).get(name, [])
        for note in notes[name]:
            warn(note)
    remove_others(study.fitted, keep=[DIGESTS, *names])
    write_atomically(study.fitted / DIGESTS, json_text(digests))
    write_input_digests(stored, inputs, notes)
    print(f"Predicted with {listing(names, most=10)}.")


def _predict_every_set(stored: StoredSets, name: str) -> tuple[str | None, list[str]]:
    study, model = stored.study, stored.plan.models[name]
    reader = ModelInputs(stored, name)
    samples = [] if reader.development is None else [reader.development]
    samples += [reader.of(set_name) for set_name in study.plan.sets_with_features]
    if model.registration is not None:
        return _as_registered(study, name, [each for each in samples if each.truth is None])
    if model.kind == "table":
        outputs = dict(supplied_outputs(stored, name, samples))
        digest = digest_of(table_digests(study, name))
        digest = in_data_digest(stored, name) if model.in_data else digest
        if model.equation:
            # Its imputations count as the model too, or an amendment could bring luckier ones.
            digest = digest_of([model.equation.model_dump(), digest])
        made = _Made(outputs, digest, tuple(notes_on_copies(stored, name)))
    else:
        made = _run(stored, name, samples)
    notes = [*made.notes, *(note for output in made.outputs.values() for note in output.notes)]
    for sample in samples:
        output = made.outputs.get(sample.set)
        scored = 0 if output is None else count_answered(study.plan, output.values)
        if output is None or scored == 0:
            _refuse_unless_development(name, sample, notes)
            continue
        if sample.set == "development":
            notes += warnings_of_unknown_training(model, name)
        if scored < len(sample):
            notes.append(
                f"{name}: no prediction for {counted(len(sample) - scored, 'case')} of "
                f"{sample.set}. The results count them as unscored."
            )
        write_output(study.predictions / name, sample.set, sample.ids, output)
    return made.digest, list(dict.fromkeys(notes))


def _as_registered(
    study: Study, name: str, samples: list[ModelInput]
) -> tuple[str | None, list[str]]:
    """Write the predictions of a model that is given by its registration. Nothing is fitted."""
    history, notes = study.history(), []
    registration = registration_of(history, study, name)
    threshold = registration.outputs.thresholds.get(registration.model)
    write_atomically(study.predictions / name / THRESHOLD, json_text(threshold))
    for sample in samples:
        output = registered_output(study, history, name, sample)
        write_output(study.predictions / name, sample.set, sample.ids, output)
        notes += output.notes
    return registration.entry.body["models"][registration.model], notes


def _refuse_unless_development(name: str, sample: ModelInput, notes: list[str]) -> None:
    if sample.set != "development":
        raise InputError(
            f"The model {name} has no prediction for any case of {sample.set}, whose ids look "
            f"like {listing(sample.ids, most=3)}. Ids are matched as typed; supply predictions "
            f"for that set. {' '.join(notes)}".rstrip()
        )


def _run(stored: StoredSets, name: str, samples: list[ModelInput]) -> _Made:
    study, folder = stored.study, stored.study.fitted / name
    learner = learner_for(stored, name, folder=folder)
    if isinstance(learner, Commands) and learner.model.fit is None:
        remove_others(folder, keep=())
        return _Made({sample.set: learner.ready_made().predict(sample) for sample in samples})

    development, seed = samples[0], study.plan.split.seed
    notes = feature_warnings(stored, name, samples)
    splits = validation_splits(development.by_subject(), study.plan.split.validation, seed=seed)
    procedure = with_search(learner, study.plan.models[name])
    validated = run_all(
        partial(_validate, procedure, development, seed),
        splits,
        compute=compute_for(
            study.plan.models[name],
            study.plan.compute,
            fits=len(splits),
            cells=development.features.size,
        ),
        description=f"Validating {name}",
    )
    write_predictions(
        study.predictions / name / "validation.parquet",
        np.concatenate([development.ids[split.validation] for split in splits]),
        np.concatenate([output.values for output, _ in validated]),
        split=np.repeat(np.arange(len(splits)), [len(split.validation) for split in splits]),
    )
    notes += [note for output, _ in validated for note in output.notes]
    final = procedure.fit(development, seed=seed)
    remove_others(folder, keep=[_kept_as(final), *(kept for _, kept in validated)])
    outputs = {sample.set: final.predict(sample) for sample in samples}
    if learner.model.coefficients:
        write_coefficients(stored, name, final, development.features, outputs["development"].values)
    return _Made(outputs, final.save(folder), tuple(notes))


def _validate(
    learner: Learner, development: ModelInput, seed: int, split: Split
) -> tuple[Output, str]:
    predictor = learner.fit(development.take(split.train), seed=seed)
    return predictor.predict(development.take(split.validation)), _kept_as(predictor)


def _kept_as(predictor: Predictor) -> str:
    """Name the folder in which a command's fit waits to be reused."""
    if isinstance(predictor, FittedCommands) and predictor.folder is not None:
        return predictor.folder.name
    return ""
