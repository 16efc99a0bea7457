"""The kinds of wrapper. Each runs, proposes and applies; all the rest of a wrapper's life is the same for them all."""
