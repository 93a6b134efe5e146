import asyncio

import pytest

from kmatch.inference.limits import OverLimitError
from kmatch.server.batching import Batcher, Scoring
from kmatch.server.servables import ServedModel
from tests.server.held import EXPORT

TEXTS = [["a dog runs"], ["the old man eats", "a cat"], ["a woman is singing a song"]]


def together(jobs):
    async def run():
        return await asyncio.gather(*map(Batcher().run, jobs), return_exceptions=True)

    return asyncio.run(run())


def scoring(served, texts):
    return Scoring(served, texts, ["a dog"] * len(texts), lambda answer: answer.predictions)


def test_requests_that_arrive_together_share_their_models_call_and_keep_their_scores(monkeypatch):
    one, other = ServedModel(EXPORT), ServedModel(EXPORT)
    jobs = [scoring(served, texts) for texts in TEXTS for served in (one, other)]
    alone, calls, answer = [job.run() for job in jobs], [], ServedModel.answer
    monkeypatch.setattr(ServedModel, "answer", lambda *x: calls.append(x[0]) or answer(*x))
    for found, expected in zip(together(jobs), alone, strict=True):
        assert found == pytest.approx(expected, abs=1e-6)
    assert calls == [one, other]


def test_a_refusal_reaches_only_the_request_at_fault():
    served = ServedModel(EXPORT)
    too_many = [""] * (served.model.limits.max_request_pairs + 1)
    refused, scored = together([scoring(served, too_many), scoring(served, TEXTS[1])])
    assert isinstance(refused, OverLimitError)
    assert scored == pytest.approx(scoring(served, TEXTS[1]).run())
