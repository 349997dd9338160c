"""A target for the line protocol of annex I, on standard input and output."""

import platform
import sys

from errors import Invalid, Unsupported
from formats import named
from questions import answer
from tensors import unpack


def read_tensor(name, rows, columns, packing, _count, *words):
    return unpack(named(name), int(rows), int(columns), packing, [int(w, 16) for w in words])


def reply(question):
    """The one line that answers a question, which is given as lists of words."""
    (_, tag, operation), *body = question
    attributes, inputs, wanted = {}, {}, []
    try:
        for kind, name, *rest in body:
            if kind == "attribute":
                attributes[name] = rest[0]
            elif kind == "input":
                inputs[name] = read_tensor(*rest)
            elif kind == "output":
                wanted.append(name)
            else:
                raise Unsupported(f"unknown line {kind}")
        outputs = answer(operation, attributes, inputs)
        if not outputs.keys() >= set(wanted):
            raise Unsupported("unknown output")
    except Unsupported as reason:
        return f"unsupported {tag} {reason}"
    except (Invalid, ValueError) as reason:
        return f"error {tag} invalid request: {reason}"
    return " ".join(["result", tag, *(f"{code:x}" for name in wanted for code in outputs[name])])


def main():
    print("stdmm 1", flush=True)
    if sys.stdin.readline().split() != ["stdmm", "1"]:
        print("refuse only version 1 of the protocol is known", flush=True)
        return
    print("info device any processor, in integer and ball arithmetic")
    print(f"info software written from the text of version 1.1, Python {platform.python_version()}")
    print("ready", flush=True)
    question = []
    for words in map(str.split, sys.stdin):
        if words == ["end"]:
            print(reply(question), flush=True)
            question = []
        elif words:
            question.append(words)


if __name__ == "__main__":
    main()
