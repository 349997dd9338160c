"""Tuned engines that give the same bits as `stdmm.core`."""
