"""`stdmm mismatch`."""

from pathlib import Path
from typing import Annotated

import typer

from stdmm_conformance.studies.mismatch.defaults import BATCH, MODEL, REFERENCE, TARGET, TOKENS

Model = Annotated[
    str, typer.Option(metavar="NAME", help="A causal model on the Hugging Face Hub, or its folder.")
]
Json = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the report as JSON.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Write it as a page with plots.")]
Saved = Annotated[
    Path | None,
    typer.Option("--from", metavar="FILE", help="Show a saved --json report; run nothing."),
]
_ARITHMETIC = "A device model, a profile, or PROFILE:torch for the PyTorch implementation."


def command(
    model: Model = MODEL,
    reference: Annotated[str, typer.Option(metavar="ARITHMETIC", help=_ARITHMETIC)] = REFERENCE,
    target: Annotated[str, typer.Option(metavar="ARITHMETIC", help="The other one.")] = TARGET,
    dtype: Annotated[
        str, typer.Option(metavar="FORMAT", help="bfloat16, binary16 or binary32.")
    ] = "bfloat16",
    prompts: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help='One prompt a line: text, or JSON with a "prompt".'),
    ] = None,
    task: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help='JSON lines with "question", "choices" and "answer".'),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="Use only the first so many prompts and questions.")
    ] = None,
    tokens: Annotated[int, typer.Option(min=1, help="The length of each response.")] = TOKENS,
    batch: Annotated[int, typer.Option(min=1, help="Prompts in one forward pass.")] = BATCH,
    json: Json = None,
    html: Html = None,
    saved: Saved = None,
) -> None:
    """Measure how a language model's outputs differ between two arithmetics.

    It exits 0 once the measurement is made, whatever it finds.
    """
    from stdmm_conformance.studies.mismatch import inputs, publishing, report
    from stdmm_conformance.system.extras import require_extra

    publishing.check_destinations(json, html, [model])
    if saved is not None:
        publishing.publish(report.load_report(saved), json, html)
        return
    texts = inputs.read_prompts(prompts or inputs.PROMPTS)[:limit]
    questions = inputs.read_questions(task or inputs.QUESTIONS)[:limit]
    require_extra("torch", "stdmm mismatch", "torch", "transformers")
    from stdmm_conformance.studies.mismatch.measuring import Workload, load_and_measure

    work = Workload(texts, questions, tokens, batch)
    found = load_and_measure(model, dtype, (reference, target), work, shipped_task=task is None)
    publishing.publish(found, json, html)
