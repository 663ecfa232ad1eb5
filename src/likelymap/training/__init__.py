"""From records, with layers or without, to the samples that a method learns from."""
