"""Every fast engine against the reference. STDMM_ROUNDS repeats each test with new inputs."""

import os

import pytest
from engines import cases
from engines.cases import (
    DESTINATIONS,
    LENGTHS,
    PLAIN,
    SCALED,
    assert_matches_reference,
    pick,
    seeded,
)

import stdmm
from stdmm.core.scaling import SCALED_FORMATS
from stdmm.devices import catalogue

ROUNDS = int(os.environ.get("STDMM_ROUNDS", 1))
INSTRUCTIONS = {
    f"{name}-{rule.name}": (name, rule)
    for name, model in catalogue().items()
    for rule in model.instructions
}


@pytest.mark.parametrize("format", DESTINATIONS)
def test_conversion(format):
    rng = seeded(format)
    for _ in range(8 * ROUNDS):
        request = cases.conversion_request(rng, (6, 30), format)
        assert_matches_reference(stdmm.convert, request)


@pytest.mark.parametrize("format", SCALED_FORMATS)
def test_quantization(format):
    rng = seeded(format)
    for _ in range(16 * ROUNDS):
        request = cases.quantization_request(rng, (6, pick(rng, LENGTHS)), format)
        assert_matches_reference(stdmm.quantize, request)


@pytest.mark.parametrize("a", PLAIN + SCALED)
@pytest.mark.parametrize("profile", ["exact", "blocked"])
def test_profiles(profile, a):
    rng = seeded(profile, a)
    for _ in range(ROUNDS):
        for b in [a] * 5 + [pick(rng, PLAIN), pick(rng, SCALED), pick(rng, PLAIN[:2])]:
            pair = (a, b) if rng.random() < 0.5 else (b, a)
            request = cases.profile_request(rng, profile, *pair, 4, 6, pick(rng, LENGTHS))
            assert_matches_reference(stdmm.matmul, request)


@pytest.mark.parametrize("name", INSTRUCTIONS)
def test_catalogue(name):
    rng, (model, rule) = seeded(name), INSTRUCTIONS[name]
    for _ in range(ROUNDS):
        # Each pair of formats costs a compilation, so one serves for several requests.
        a = pick(rng, rule.operands)
        names = a, pick(rng, rule.operands) if rule.mixed else a
        for _ in range(2):
            request = cases.model_request(rng, model, rule, 5, 8, pick(rng, LENGTHS), names)
            assert_matches_reference(stdmm.matmul, request)
