"""What `stdmm mismatch` measures unless it is told otherwise."""

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REFERENCE, TARGET, TOKENS, BATCH = "nvidia-hopper", "amd-cdna3", 16, 32
