"""The command line. Commands import what they need when they run, so that `--help` stays quick."""

import gc


def main() -> None:
    from monitor.cli.app import domdrift

    # Trees are many small objects; at the default thresholds a quarter of the time goes to looking for garbage.
    gc.set_threshold(50_000, 20, 20)
    domdrift(prog_name="domdrift")
