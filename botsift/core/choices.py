"""The names of devices, precisions and engines, without the slow imports behind them."""

from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["fp32", "bf16"]
EncoderPrecision = Literal[Precision, "int8"]
EngineName = Literal["local", "ray"]
