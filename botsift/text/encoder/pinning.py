"""Resolve the embed settings to an exact model revision and precision."""

import hashlib
import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from botsift.core.choices import Device, EncoderPrecision
from botsift.core.errors import BotsiftError, get_first_line
from botsift.core.settings import Settings
from botsift.runtime.devices import choose_device, get_fast_precisions
from botsift.text.cache import TextCache
from botsift.text.encoder.reference_texts import VALIDATION_TEXTS
from botsift.text.encoder.settings import EmbedSettings
from botsift.text.hugging_face import download_config

if TYPE_CHECKING:
    from botsift.text.encoder.model import Encoder

logger = logging.getLogger(__name__)

MIN_CENTRED_COSINE = 0.99  # to the fp32 vectors, for a precision to be within tolerance
MODEL_FILE_SUFFIXES = (".json", ".safetensors", ".txt", ".model")


class PinnedEncoder(Settings):
    """The exact encoder that produced a set of vectors. Bundles store these fields."""

    model: str
    revision: str  # a commit hash on the hub, or the digest of a directory
    precision: EncoderPrecision
    width: int

    def with_precision(self, precision: EncoderPrecision) -> Self:
        """Return a copy that has `precision`."""
        return self.model_copy(update={"precision": precision})

    def to_cache_config(self) -> dict[str, object]:
        """Return the fields that identify this encoder's cache files."""
        return self.model_dump(exclude={"width"})

    def load(self, device: Device) -> Encoder:
        """Return this encoder, loaded on `device`."""
        from botsift.text.encoder.model import Encoder

        directory = Path(self.model)
        if directory.is_dir() and _hash_model_directory(directory) != self.revision:
            raise BotsiftError(f"The encoder in {self.model} has changed since training.")
        return Encoder(self.model, self.revision, self.precision, choose_device(device))

    def adapt_to_device(self, device: Device) -> Self:
        """Return this encoder if `device` supports its precision, and otherwise its fp32 form."""
        torch_device = choose_device(device)
        if self.precision in ("fp32", *get_fast_precisions(torch_device)):
            return self
        logger.warning(
            "The model was trained on %s embeddings, which this %s does not support: using fp32.",
            self.precision,
            "GPU" if torch_device.type == "cuda" else "CPU",
        )
        return self.with_precision("fp32")


def resolve_revision(settings: EmbedSettings) -> PinnedEncoder:
    """Return the fp32 encoder that `settings.model` and `settings.revision` refer to now."""
    config_path = Path(settings.model, "config.json")
    if config_path.is_file():
        directory = config_path.parent
        model, revision = str(directory.resolve()), _hash_model_directory(directory)
    else:
        try:
            config_path = download_config(settings.model, settings.revision)
        except Exception as error:  # the hub's client also raises its HTTP library's errors
            raise BotsiftError(
                f"embed.model: {settings.model!r} (revision {settings.revision}) is not a "
                f"directory with a config.json, and cannot be downloaded: {get_first_line(error)}"
            ) from error
        # The hub's client names a snapshot directory after its commit.
        model, revision = settings.model, config_path.parent.name
    config = json.loads(config_path.read_bytes())
    width = config.get("hidden_size") or config.get("dim") or config.get("d_model")
    if not width:
        raise BotsiftError(f"embed.model: {settings.model!r} is not a text encoder.")
    return PinnedEncoder(model=model, revision=revision, precision="fp32", width=width)


def select_precision(
    fp32_encoder: PinnedEncoder, requested: EncoderPrecision | Literal["auto"], device: Device
) -> tuple[PinnedEncoder, Encoder | None]:
    """Return `fp32_encoder` in the `requested` precision, and the model if validation loaded it.

    `auto` is the fastest precision on `device` that is within tolerance.
    """
    fast_precisions = get_fast_precisions(choose_device(device))
    if requested == "int8" and "int8" not in fast_precisions:
        raise BotsiftError(
            "embed.precision is int8, which needs an x86 CPU with AVX2 and, where there is a GPU, "
            "device=cpu. Set it to auto."
        )
    if requested == "fp32":
        return fp32_encoder, None
    for precision in fast_precisions if requested == "auto" else [requested]:
        candidate = fp32_encoder.with_precision(precision)
        cosine, encoder = _measure_cosine_to_fp32(candidate, device)
        if cosine >= MIN_CENTRED_COSINE:
            return candidate, encoder
        problem = (
            f"{candidate.model} in {precision} has a centred cosine of {cosine:.3f} to fp32, "
            f"below {MIN_CENTRED_COSINE}"
        )
        if requested != "auto":
            logger.warning("%s, so its vectors are inaccurate. Set embed.precision=auto.", problem)
            return candidate, encoder
        logger.info("%s, so %s is not used.", problem, precision)
        del encoder  # before the next candidate is loaded
    return fp32_encoder, None


def _measure_cosine_to_fp32(pinned: PinnedEncoder, device: Device) -> tuple[float, Encoder | None]:
    """Return the cosine, which is cached per machine, and on a cache miss the loaded encoder."""
    machine = _describe_machine(device)
    with TextCache("checks", pinned.to_cache_config()) as cache:
        if cached := cache.get_many([machine]):
            return float(cached[machine]), None
        from botsift.text.encoder.model import compute_centred_cosine

        reference = pinned.with_precision("fp32").load(device).encode(VALIDATION_TEXTS)
        encoder = pinned.load(device)
        cosine = compute_centred_cosine(encoder.encode(VALIDATION_TEXTS), reference)
        cache.put_many({machine: repr(cosine).encode()})
    return cosine, encoder


def _describe_machine(device: Device) -> str:
    import torch

    if choose_device(device).type == "cuda":
        return f"{torch.__version__} {torch.cuda.get_device_name()}"
    return f"{torch.__version__} {sorted(torch.cpu.get_capabilities().items())}"


def _hash_model_directory(directory: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(directory.iterdir()):
        if path.suffix in MODEL_FILE_SUFFIXES:
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
