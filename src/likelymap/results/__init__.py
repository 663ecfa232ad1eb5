"""What a workflow computes, and the one writer of results folders."""
