"""The default run of `stdmm mismatch`."""

from stdmm_conformance.files.markdown import table
from stdmm_conformance.studies.bench import Bench
from stdmm_conformance.studies.mismatch import inputs
from stdmm_conformance.studies.mismatch.defaults import BATCH, REFERENCE, TARGET, TOKENS
from stdmm_conformance.studies.mismatch.language_model import Side
from stdmm_conformance.studies.mismatch.measuring import Workload, measure
from stdmm_conformance.studies.mismatch.plots import overview
from stdmm_conformance.studies.mismatch.report import HEADINGS
from stdmm_conformance.studies.results import Result


def run(bench: Bench) -> Result:
    most = bench.size(inputs.MAX_LINES, 2)
    prompts, questions = (
        inputs.read_prompts(inputs.PROMPTS),
        inputs.read_questions(inputs.QUESTIONS),
    )
    work = Workload(prompts[:most], questions[:most], bench.size(TOKENS, 2), BATCH)
    report = measure(bench.model, (Side(REFERENCE), Side(TARGET)), work)
    facts = "\n".join(f"- {name}: {fact}" for name, fact in report.facts.items() if name != "stdmm")
    return Result([facts, table(HEADINGS, report.rows())], overview(report))
