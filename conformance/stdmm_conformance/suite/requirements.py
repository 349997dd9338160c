"""The standard's requirements. The text in `spec/` states them, and vectors and theorems cite them.

An identifier is never reused or renamed.
"""

from typing import NamedTuple


class Requirement(NamedTuple):
    """`testable` is false where it has no vectors of its own.

    That is a rule about requests, claims or versions, or one that only composes other operations.
    """

    clause: int
    title: str
    testable: bool = True


REQUIREMENTS = {
    "FMT-DECODE": Requirement(3, "Floating encodings"),
    "FMT-SUBNORMAL": Requirement(3, "Subnormals are never flushed"),
    "FMT-TF32": Requirement(3, "tf32 is held in a binary32 word"),
    "FMT-INTEGER": Requirement(3, "Integer and MXINT8 encodings"),
    "FMT-SCALE": Requirement(3, "Scale encodings"),
    "FMT-PACK": Requirement(3, "The first 4-bit element is in the low nibble"),
    "FMT-MIXED": Requirement(3, "Operands may differ in format, and are never narrowed"),
    "RND-MODE": Requirement(4, "Rounding modes"),
    "RND-OVERFLOW": Requirement(4, "Overflow"),
    "RND-SATURATE": Requirement(4, "Saturation"),
    "RND-STOCHASTIC": Requirement(4, "Stochastic rounding"),
    "CVT-VALUE": Requirement(4, "Conversion rounds once"),
    "CVT-ZERO": Requirement(4, "Conversion keeps the sign of zero"),
    "CVT-FINITE": Requirement(4, "Conversion into a finite format saturates"),
    "OP-ELEMENT": Requirement(5, "An element depends only on its own inputs"),
    "OP-ADDEND": Requirement(5, "The addend"),
    "OP-EPILOGUE": Requirement(5, "The epilogue is exact, and rounded once"),
    "OP-BETA-ZERO": Requirement(5, "An unused bias or beta is not read"),
    "OP-ALPHA-ZERO": Requirement(5, "A zero alpha is no shortcut"),
    "OP-EMPTY": Requirement(5, "K = 0"),
    "OP-VALID": Requirement(5, "An invalid request has no result", testable=False),
    "EXA-SUM": Requirement(6, "The exact sum"),
    "EXA-SPLIT": Requirement(6, "Split changes nothing in exact"),
    "BLK-LENGTH": Requirement(7, "The block length"),
    "BLK-START": Requirement(7, "The accumulator starts at c"),
    "BLK-ORDER": Requirement(7, "Blocks start at index 0, and ascend"),
    "BLK-EXPONENT": Requirement(7, "The window's exponent"),
    "BLK-CUT": Requirement(7, "Products are cut to the window, and added exactly"),
    "BLK-ACCUMULATE": Requirement(7, "One rounding a block"),
    "BLK-OVERFLOW": Requirement(7, "The accumulator overflows"),
    "BLK-WIDE": Requirement(7, "Wide operands chain fused multiply-adds"),
    "BLK-SPLIT": Requirement(7, "Split K"),
    "SPC-PRODUCT": Requirement(8, "A product of finite values is finite"),
    "SPC-INFINITY": Requirement(8, "Infinities"),
    "SPC-NAN": Requirement(8, "What gives NaN"),
    "SPC-CANONICAL": Requirement(8, "The canonical NaN"),
    "SPC-ZERO": Requirement(8, "Every zero result is +0"),
    "INT-SUM": Requirement(9, "Integer sums are exact"),
    "INT-WRAP": Requirement(9, "An int32 result wraps once"),
    "INT-SATURATE": Requirement(9, "A saturating int32 result saturates once"),
    "INT-FLOAT": Requirement(9, "A floating result of integer operands"),
    "INT-MIXED": Requirement(9, "An integer operand beside a floating one"),
    "SCL-LAYOUT": Requirement(10, "Which scale an element has"),
    "SCL-EXACT": Requirement(10, "Block scales in exact"),
    "SCL-BLOCKED": Requirement(10, "Block scales in blocked"),
    "SCL-SPECIAL": Requirement(10, "A NaN or infinite scale"),
    "SCL-TENSOR": Requirement(10, "Tensor scales"),
    "QNT-ELEMENT": Requirement(11, "Quantized elements"),
    "QNT-FLOOR": Requirement(11, "The floor rule"),
    "QNT-CEIL": Requirement(11, "The ceil rule"),
    "QNT-EVEN": Requirement(11, "The even rule"),
    "QNT-RCEIL": Requirement(11, "The rceil rule"),
    "QNT-CLAMP": Requirement(11, "Clamped scales and all-zero blocks"),
    "QNT-SPECIAL": Requirement(11, "A block with a NaN or an infinity"),
    "QNT-TENSOR": Requirement(11, "NVFP4's tensor scale"),
    "QNT-NVFP4": Requirement(11, "NVFP4's block scale"),
    "CAU-STEPS": Requirement(12, "The two steps of the causal product"),
    "CAU-FUTURE": Requirement(12, "Later positions are not read"),
    "CAU-TOKEN": Requirement(12, "Whole and token by token agree"),
    "CNF-CLASS": Requirement(13, "Conformance covers every input of a class", testable=False),
    "CNF-CLAIM": Requirement(13, "What a claim names", testable=False),
    "CNF-DISCLOSURE": Requirement(13, "Disclosure is not conformance", testable=False),
    "VER-BITS": Requirement(14, "Published bits never change", testable=False),
    "VER-CHANGE": Requirement(14, "What may change between versions", testable=False),
    "FN-FORMATS": Requirement(15, "The formats of a function"),
    "FN-VALUE": Requirement(15, "A function's true value is rounded once"),
    "FN-NAN": Requirement(15, "A NaN operand"),
    "FN-ZERO": Requirement(15, "A function keeps the sign of zero"),
    "FN-ARITHMETIC": Requirement(15, "Special cases of arithmetic"),
    "FN-POW": Requirement(15, "Special cases of pow"),
    "FN-SPECIAL": Requirement(15, "Special cases of the functions of one operand"),
    "ROW-FORMATS": Requirement(16, "The formats of a row operation"),
    "ROW-EPS": Requirement(16, "eps is taken exactly"),
    "ROW-VALUE": Requirement(16, "A row's true values are rounded once"),
    "ROW-ZERO": Requirement(16, "Every zero result of a row is +0"),
    "ROW-SUM": Requirement(16, "Sums, means and prefix sums"),
    "ROW-SOFTMAX": Requirement(16, "Softmax, and masked entries"),
    "ROW-NORM": Requirement(16, "Normalisation"),
    "CMP-CONVOLUTION": Requirement(17, "A convolution's output is one element", testable=False),
    "CMP-ATTENTION": Requirement(17, "The steps of attention", testable=False),
    "CMP-MASK": Requirement(17, "Masked positions are not read", testable=False),
    "CMP-PARTIAL": Requirement(17, "Partial sums are added exactly", testable=False),
}
