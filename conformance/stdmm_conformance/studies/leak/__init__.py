"""The audit behind `stdmm leak`: does a row of a causal product depend on later tokens?"""
