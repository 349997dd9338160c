"""Bit-accurate models of shipping hardware: a few shared steps, and a TOML entry for each device.

instruction, schema    the parameters, which the annex on disclosure specifies
chain, products, block the steps, from the outside in
integers               a block of integers
cuts, specials         cuts, rounding, subnormals, infinities and NaN
model, loading         an entry, and finding one by name, alias or path
names                  the generation of a product, or of an sm_ or gfx name
tracing                each step as data
"""

from stdmm.devices.chain import dot, dot_code, trace
from stdmm.devices.instruction import Instruction
from stdmm.devices.loading import catalogue, load_model
from stdmm.devices.model import Model
from stdmm.devices.tracing import Step

__all__ = ["Instruction", "Model", "Step", "catalogue", "dot", "dot_code", "load_model", "trace"]
