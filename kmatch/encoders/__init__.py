"""Encoders: each turns a pair of texts into one vector for each side."""

from kmatch.encoders.bert import BERT
from kmatch.encoders.encoder import Encoder
from kmatch.encoders.esim import ESIM
from kmatch.encoders.re2 import RE2
from kmatch.encoders.sbert import SBERT
from kmatch.encoders.word_encoder import WordEncoder
from kmatch.match import Encoding, Side

__all__ = ["BERT", "ESIM", "RE2", "SBERT", "Encoder", "Encoding", "Side", "WordEncoder"]
