"""A model's files: its weights, vocabulary and history of training."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from dac_core.errors import StudyError
from dac_core.files import OWNER_ONLY_FILE, make_private_folder, sha256, write_table
from dac_core.models.record import ModelRecord

if TYPE_CHECKING:
    from dac_core.models.cnn.classifier import Classifier

HISTORY = "history.parquet"
TRAINING = "training.parquet"  # of a retrained model: the labels that it learnt, and whose they are


def model_folder(study: Path, model: str) -> Path:
    return study / "models" / model


def write_model(study: Path, name: str, classifier: Classifier, history: pd.DataFrame) -> str:
    """Gives the hash by which the manifest knows the model."""
    from dac_core.models.cnn.storage import save_classifier

    folder = model_folder(study, name)
    make_private_folder(folder)
    save_classifier(classifier, folder)
    for path in folder.iterdir():
        path.chmod(OWNER_ONLY_FILE)
    write_table(folder / HISTORY, history)
    return model_hash(folder)


def write_training(study: Path, name: str, table: pd.DataFrame) -> str:
    """Gives the hash by which the manifest knows the model's data."""
    write_table(file := model_folder(study, name) / TRAINING, table)
    return sha256(file)


def clear_model(study: Path, name: str) -> None:
    """Delete what a killed run left of a model that the manifest doesn't list."""
    for folder in (model_folder(study, name), study / "predictions" / name):
        if folder.exists():
            shutil.rmtree(folder)


def read_model(study: Path, model: ModelRecord) -> Classifier:
    from dac_core.models.cnn.storage import load_classifier

    folder = model_folder(study, model.name)
    if not folder.is_dir() or model_hash(folder) != model.sha256:
        raise StudyError(f"The model in {folder} is damaged: it doesn't match the study's manifest.")
    return load_classifier(folder)


def model_hash(folder: Path) -> str:
    return sha256(*sorted(path for path in folder.glob("[!.]*") if path.suffix in (".json", ".safetensors")))
