"""Commands that register, check and repair wrappers."""

from pathlib import Path
from typing import Any

import click

from analysis.base.errors import InputError
from monitor.base.clock import Clock
from monitor.cli.base.arguments import read_side
from monitor.cli.base.invocation import Invocation, exit_if, say
from monitor.cli.base.output import format_option, print_records
from monitor.cli.scrapers.replay_commands import audit, extract, suggest
from monitor.cli.scrapers.wrapper_output import (
    CheckedPage,
    checked_pages,
    hint_at_other_engine,
    print_acceptance,
    print_fields,
    print_wrapper,
)

_name_argument = click.argument("name", metavar="WRAPPER")


@click.group(commands=[suggest, audit, extract])
def wrapper() -> None:
    """Check your scrapers' selectors on every capture, and repair them."""


@wrapper.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--field", "fields", multiple=True, metavar="NAME=SELECTOR", help="A field to write into the file.")
@click.option("--page", "pages", multiple=True, help="For a new file: a page that it reads.")
@click.option("--tag", "tags", multiple=True, help="For a new file: a tag of the pages that it reads.")
@click.option(
    "--url", "urls", multiple=True, metavar="PATTERN", help="For a new file: their URLs, with * for any text."
)
@click.option("--owner", help="For a new file: who gets its alerts.")
@click.option(
    "--engine", type=click.Choice(["parsel", "html5"]), help="For a new file: the tree that the scraper sees."
)
@format_option
@click.pass_obj
def add(invocation: Invocation, /, file: Path, fields: tuple[str, ...], form: str, **settings: Any) -> None:
    """Register a wrapper's YAML file, and show what it reads from the stored pages.

    With --field, the file is made if it is missing. It exits with 1 if a field is broken.
    """
    from monitor.config.validation import read_text
    from monitor.wrappers.registry import register
    from monitor.wrappers.wrapper_files import edit_file, new_wrapper_text, with_field, write_file

    if file.exists() and any(settings.values()):
        raise InputError(f"{file} exists, and it is the authority. Edit its pages, owner or engine there.")
    listed = {key: list(value) if isinstance(value, tuple) else value for key, value in settings.items()}
    text = read_text(file) if file.exists() or not fields else new_wrapper_text({"name": file.stem} | listed)

    def with_fields(text: str) -> str:
        for typed in fields:
            path, found, selector = typed.partition("=")
            if not found:
                raise InputError(f"{typed!r} has no selector. Write it as --field 'price=span.price::text'.")
            text = with_field(text, file, path.strip(), {"selector": selector})
        return text

    text = with_fields(text)
    home = invocation.home(create=True)
    if fields and file.exists():
        edit_file(file, with_fields)
    elif fields:
        write_file(file, text)
    registered = register(home, file)
    say(f"Registered {registered.name}. Edits to {file} take effect at the next check.")
    exit_if(print_wrapper(home, registered, form))


@wrapper.command()
@_name_argument
@click.argument("path", metavar="FIELD")
@click.argument("selector", required=False)
@click.option("--regex", help="Then this regular expression, or its first group.")
@click.option("--jmespath", help="Then this JMESPath, into the JSON that was found.")
@click.option("--optional/--required", default=None, help="Whether it may be absent.")
@format_option
@click.pass_obj
def field(invocation: Invocation, /, name: str, path: str, form: str, **steps: Any) -> None:
    """Add or change a field, in the wrapper's file. FIELD is a name, or ROWS.NAME for a nested one."""
    from monitor.wrappers.registry import find_wrapper
    from monitor.wrappers.wrapper_files import edit_file, with_field

    home = invocation.home()
    file = find_wrapper(home, name).file
    changes = {key: step for key, step in steps.items() if step is not None}
    edit_file(file, lambda text: with_field(text, file, path, changes))
    exit_if(print_wrapper(home, find_wrapper(home, name).wrapper, form))


@wrapper.command("list")
@format_option
@click.pass_obj
def list_(invocation: Invocation, form: str) -> None:
    """List the wrappers."""
    from monitor.wrappers.registry import WRAPPER_COLUMNS, wrapper_records

    print_records(wrapper_records(invocation.home()), WRAPPER_COLUMNS, form)


@wrapper.command()
@_name_argument
@click.pass_obj
def remove(invocation: Invocation, name: str) -> None:
    """Stop checking a wrapper. Its file stays."""
    from monitor.wrappers.registry import find_wrapper, unregister

    home = invocation.home()
    unregister(home, find_wrapper(home, name).wrapper)
    say(f"Removed {name}.")


@wrapper.command()
@click.argument("name", metavar="[WRAPPER|FILE]", required=False)
@click.argument("page", metavar="[URL|HTML_FILE]", required=False)
@click.option("--baseline", metavar="HTML_FILE", help="With a URL or file: a copy of the page on which it worked.")
@format_option
@click.pass_obj
def check(invocation: Invocation, name: str | None, page: str | None, baseline: str | None, form: str) -> None:
    """Check wrappers on their pages' latest captures. It exits with 1 if a field is broken.

    Given a wrapper's file and a URL, it fetches that page and needs no home, for a scraper's CI. A baseline lets it
    catch silent failures there too, and offer repairs.
    """
    from monitor.base.page_files import is_file
    from monitor.wrappers.one_off_check import check_alone, input_at
    from monitor.wrappers.registry import all_wrappers, find_wrapper
    from monitor.wrappers.wrapper_files import load_wrapper

    if name and page:
        is_path = is_file(name) or name.endswith((".yaml", ".yml"))
        read = load_wrapper(Path(name)) if is_path else find_wrapper(invocation.home(), name).wrapper
        clock = invocation.clock or Clock()
        page_input = input_at(page, clock)
        states = check_alone(read, page_input, input_at(baseline, clock) if baseline else None)
        hint_at_other_engine(read, states, page_input)
        exit_if(print_fields([CheckedPage(page if is_file(page) else "the page", read, states, {})], form))
        return
    home = invocation.home()
    chosen = [find_wrapper(home, name)] if name else all_wrappers(home)
    for fault in (faults := [found.fault for found in chosen if found.fault]):
        say(fault)
    broken = print_fields([entry for found in chosen for entry in checked_pages(home, found.wrapper)], form)
    exit_if(broken or faults)


@wrapper.command()
@_name_argument
@click.argument("paths", metavar="[FIELD]...", nargs=-1)
@click.option("--selector", help="The selector that was shown for the one FIELD. That is written, or nothing.")
@click.option("--dry-run", is_flag=True, help="Only say what it would write, and what that does to each page.")
@click.pass_obj
def accept(invocation: Invocation, name: str, paths: tuple[str, ...], selector: str | None, dry_run: bool) -> None:
    """Write the offered repairs into the wrapper's file.

    It first says which pages each repair mends, and which it leaves broken or breaks. For a named field whose selector
    is right but whose count, fill rate or values have changed, it takes those as the new normal.
    """
    from monitor.services.wrapper_acceptance import carry_out, propose

    home = invocation.home()
    print_acceptance(accepted := propose(home, name, paths, selector))
    if dry_run:
        say("Nothing was changed.")
        return
    carry_out(home, accepted)
    if accepted.offers:
        say(f"Changed {accepted.found.file}")


@wrapper.command()
@_name_argument
@format_option
@click.pass_obj
def export(invocation: Invocation, name: str, form: str) -> None:
    """Print a wrapper's current selectors, for a scraper to load."""
    from monitor.wrappers.registry import find_wrapper

    read = find_wrapper(invocation.home(), name).wrapper
    records = [{"field": one.path, "engine": read.engine} | vars(one) for one in read.walk()]
    print_records(records, ("field", "selector", "regex", "jmespath", "optional", "engine"), form)


@wrapper.command()
@click.argument("reference", metavar="PAGE|FILE|URL")
@format_option
@click.pass_obj
def pick(invocation: Invocation, reference: str, form: str) -> None:
    """Rank the wrappers by how well they fit a page, watched or not. It exits with 1 if none does."""
    from monitor.wrappers.best_fit import PICK_COLUMNS, ranked_wrappers
    from monitor.wrappers.one_off_check import input_at

    home = invocation.home()
    try:
        page_input, _ = read_side(invocation, reference)
    except InputError:
        if "://" not in reference:
            raise
        page_input = input_at(reference, home.clock, home.settings.fetch)
    print_records(records := ranked_wrappers(home, page_input), PICK_COLUMNS, form)
    exit_if(not any(record["fits"] for record in records))
