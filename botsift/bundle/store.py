"""Save and load a model. A bundle holds data only, so loading one runs no code."""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pydantic import ValidationError
from safetensors import SafetensorError

from botsift.bundle.directory import CARD, MANIFEST, locate_bundle_files, replace_bundle
from botsift.bundle.manifest import Manifest
from botsift.bundle.migration import migrate_format_1
from botsift.bundle.policy_files import load_policy, save_policy
from botsift.core.choices import Device
from botsift.core.errors import BotsiftError, get_first_line
from botsift.core.files import write_json
from botsift.decision.policy import DecisionPolicy
from botsift.detectors.additive.legacy import LEGACY_MODEL_FILE, LegacyAdditiveDetector
from botsift.detectors.base import Detector
from botsift.detectors.registry import DETECTORS, make_detector
from botsift.features.steps import COLUMN_TYPES
from botsift.features.table import NETWORK

__all__ = ["BUILT_IN", "CARD", "MANIFEST", "Bundle"]

FORMAT_VERSION = 2
BUILT_IN = Path(__file__).with_name("builtin")
CORRUPTION_ERRORS = (
    OSError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    RuntimeError,
    SafetensorError,
)


@dataclass(frozen=True)
class Bundle:
    """Everything that scoring needs."""

    manifest: Manifest
    detector: Detector
    policy: DecisionPolicy
    card: str

    def save(self, directory: Path) -> None:
        """Write the bundle to `directory`. Replace a bundle in it, and keep its other files."""
        with replace_bundle(directory) as new_directory:
            self.detector.save(new_directory)
            save_policy(self.policy, new_directory)
            data_paths = sorted(new_directory.iterdir())
            content = self.manifest.model_dump(mode="json")
            checksums = {path.name: _hash_file(path) for path in data_paths}
            checksums[MANIFEST] = _hash_manifest(content)
            write_json(
                {"format_version": FORMAT_VERSION, **content, "sha256": checksums},
                new_directory / MANIFEST,
            )
            (new_directory / CARD).write_text(self.card, encoding="utf-8")
            for path in data_paths:  # safetensors ignores the umask and creates mode 600
                shutil.copymode(new_directory / CARD, path)

    @classmethod
    def load(cls, directory: Path, device: Device = "auto") -> Self:
        """Return the bundle in `directory`, with its detector on `device`."""
        source_directory = locate_bundle_files(directory)
        if not (source_directory / MANIFEST).is_file():
            raise BotsiftError(f"{directory} is not a model bundle: it has no {MANIFEST}.")
        try:
            version, content = _read_verified_manifest(source_directory)
            if version == FORMAT_VERSION:
                return cls._read(_validate_manifest(content, directory), source_directory, device)
            with TemporaryDirectory() as migrated_directory:
                content = migrate_format_1(content, source_directory, Path(migrated_directory))
                manifest = _validate_manifest(content, directory)
                return cls._read(manifest, Path(migrated_directory), device)
        except CORRUPTION_ERRORS as error:
            is_invalid_field = isinstance(error, ValidationError)
            cause = "a field is invalid" if is_invalid_field else get_first_line(error)
            raise BotsiftError(
                f"{directory / MANIFEST} or its bundle is damaged: {cause}"
            ) from error

    @classmethod
    def _read(cls, manifest: Manifest, directory: Path, device: Device) -> Self:
        detector = make_detector(manifest.detector, manifest.params, device)
        if manifest.detector == "general" and (directory / LEGACY_MODEL_FILE).is_file():
            detector = LegacyAdditiveDetector(manifest.params, device)
        detector.load(directory)
        card_path = directory / CARD
        card = card_path.read_text(encoding="utf-8") if card_path.is_file() else ""
        return cls(manifest, detector, load_policy(manifest, directory), card)


def _read_verified_manifest(directory: Path) -> tuple[int, dict[str, Any]]:
    """Return the format version and the manifest's fields, after verifying every checksum."""
    manifest_path = directory / MANIFEST
    content = json.loads(manifest_path.read_bytes())
    format_version, checksums = content.pop("format_version"), content.pop("sha256")
    features_version = content.pop("features_version", 1)  # only format 1 has this key
    for key, version, supported_versions in (
        ("format_version", format_version, (1, FORMAT_VERSION)),
        ("features_version", features_version, (1,)),
    ):
        if version not in supported_versions:
            raise BotsiftError(
                f"{manifest_path} has {key} {version}, which this release does not support. "
                "Use the release that trained it, or train again."
            )
    for name, expected_checksum in checksums.items():
        path = directory / Path(name).name
        checksum = _hash_manifest(content) if name == MANIFEST else _hash_file(path)
        if checksum != expected_checksum:
            raise BotsiftError(f"{path} is damaged: its checksum differs from the manifest's.")
    return format_version, content


def _validate_manifest(content: dict[str, Any], directory: Path) -> Manifest:
    """Return the manifest, if this installation has its detector and all its features."""
    manifest = Manifest.model_validate(content)
    missing_names = sorted(set(manifest.known) - {*COLUMN_TYPES, NETWORK})
    if manifest.detector not in DETECTORS:
        missing_names = [manifest.detector]
    if missing_names:
        raise BotsiftError(
            f"{directory} needs {missing_names[0]!r}, which this copy of botsift lacks. "
            "Run python -m botsift in the project that trained it."
        )
    return manifest


def _hash_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _hash_manifest(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
