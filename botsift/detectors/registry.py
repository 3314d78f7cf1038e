"""Every detector by name. Each is imported on first use, because torch is slow to import."""

from pkgutil import resolve_name

from botsift.core.choices import Device
from botsift.core.errors import BotsiftError
from botsift.core.settings import Settings
from botsift.detectors.base import Detector, Params

DETECTORS = {
    "ensemble": "botsift.detectors.ensemble:EnsembleDetector",
    "esa_botrgcn": "botsift.detectors.esa_botrgcn:EsaDetector",
    "resgat_film": "botsift.detectors.resgat_film:ResGatDetector",
    "botrgcn": "botsift.detectors.botrgcn:BotRgcnDetector",
    "general": "botsift.detectors.general:AdditiveDetector",
    "forest": "botsift.detectors.forest:ForestDetector",
    "dna_lcs": "botsift.detectors.dna_lcs:DnaLcsDetector",
}


class ModelSettings(Settings):
    """The `model` block of params.yaml."""

    name: str = "ensemble"


def make_detector(name: str, params: Params, device: Device) -> Detector:
    """Return the unfitted detector `name`, configured by its blocks of `params`."""
    if name not in DETECTORS:
        raise BotsiftError(f"model.name: {name!r} is none of {', '.join(DETECTORS)}.")
    detector: Detector = resolve_name(DETECTORS[name])(params, device)
    return detector
