"""A digest of the fast engines' results, to compare between processes."""

import hashlib

from engines import cases

import stdmm


def digest():
    rng, hashed = cases.seeded(), hashlib.sha256()
    normal = rng.standard_normal((2, 200, 500))
    requests = [{"a": x, "b": y.T} for x, y in (normal, normal.astype("float32"))]
    for arithmetic in ("exact", "blocked", "nvidia-hopper"):
        requests.append(cases.operands(rng, "bfloat16", "bfloat16", 300, 310, 150))
        requests[-1]["arithmetic"] = arithmetic
    for request in requests:
        hashed.update(cases.fast(stdmm.matmul, request).tobytes())
    for function, format in ((stdmm.convert, "e4m3"), (stdmm.quantize, "mxfp4")):
        hashed.update(cases.fast(function, {"x": normal, "format": format}).tobytes())
    return hashed.hexdigest()
