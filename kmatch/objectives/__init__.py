"""Objectives: terms added to the training loss. Each works with any encoder."""

from kmatch.match import Match
from kmatch.objectives.compression import Compression
from kmatch.objectives.contrastive import Contrastive
from kmatch.objectives.ddr import DDRMatch
from kmatch.objectives.distillation import Distillation
from kmatch.objectives.inadequacy import Inadequacy
from kmatch.objectives.interaction import Interaction
from kmatch.objectives.objective import Estimate, Objective
from kmatch.objectives.rmib import RMIB
from kmatch.objectives.tim import TIM

__all__ = [
    "RMIB",
    "TIM",
    "Compression",
    "Contrastive",
    "DDRMatch",
    "Distillation",
    "Estimate",
    "Inadequacy",
    "Interaction",
    "Match",
    "Objective",
]
