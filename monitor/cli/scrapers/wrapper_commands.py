"""Commands that register, check and repair wrappers."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from monitor.cli.base.arguments import read_side
from monitor.cli.base.invocation import Invocation, exit_if, say, warn_if_no_channel
from monitor.cli.base.output import format_option, print_records, progress
from monitor.cli.scrapers.fix_commands import case, replay
from monitor.cli.scrapers.push_commands import middleware
from monitor.cli.scrapers.replay_commands import audit, extract, suggest
from monitor.cli.scrapers.scraper_output import (
    accept_patch,
    checked_wrappers,
    code_options,
    needs_attention,
    print_wrappers,
    relearn_scraper,
    tell_troubles,
)
from monitor.cli.scrapers.wrapper_output import (
    CheckedPage,
    hint_at_other_engine,
    print_acceptance,
    print_fields,
)

if TYPE_CHECKING:
    from monitor.home import Home
    from monitor.wrappers.registry import Wrapper

_name_argument = click.argument("name", metavar="WRAPPER")


@click.group(commands=[suggest, audit, extract, case, replay, middleware])
def wrapper() -> None:
    """Run your scrapers or their selectors on every capture, and repair them."""


@wrapper.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@code_options
@click.option("--spider", "spiders", multiple=True, metavar="NAME", help="With --scrapy: only this spider.")
@click.option("--pushed", is_flag=True, help="With --scrapy: its crawls push its pages, and they are never fetched.")
@click.option("-a", "args", multiple=True, metavar="NAME=VALUE", help="With --scrapy: an argument for its spiders.")
@click.option("-s", "settings", multiple=True, metavar="NAME=VALUE", help="With --scrapy: a setting.")
@click.option("--allow", multiple=True, metavar="'METHOD URL'", help="A request that may be sent, with * for any text.")
@click.option("--writable", multiple=True, metavar="DIR", help="A real folder that the scraper may write to.")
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
    """Register a scraper or a file of selectors, and show what it reads.

    With --scrapy, --call, --command or --field, the file is made if it is missing. The code that a file names is fixed
    until the file is added again. It exits with 1 if the wrapper is broken or down, or if none of a project's spiders
    starts.
    """
    from monitor.config.validation import read_text
    from monitor.wrappers.field_files import with_field
    from monitor.wrappers.wrapper_settings import CODE_KEYS, names_code
    from monitor.wrappers.yaml_files import edit_file, new_wrapper_text, write_file

    listed = {key: list(value) if isinstance(value, tuple) else value for key, value in settings.items()}
    if any(listed.get(key) is not None for key in CODE_KEYS) or (file.exists() and names_code(read_text(file), file)):
        if fields or listed["engine"]:
            raise InputError("A wrapper is either selectors or code. Leave out --field and --engine, or the code.")
        for key, flag in (("args", "-a"), ("settings", "-s")):
            if wrong := next((typed for typed in listed[key] if "=" not in typed[1:]), None):
                raise InputError(f"{flag} {wrong!r} has no value. Write it as {flag} NAME=VALUE.")
            listed[key] = dict(typed.split("=", 1) for typed in listed[key])
        exit_if(_add_file(invocation, file, listed, form))
        return
    if any(listed[key] for key in ("writable", "allow", "args", "settings")):
        raise InputError(
            "-a, -s, --allow and --writable are for a scraper's code. Name that with --scrapy, --call or --command."
        )
    if listed["spiders"] or listed["pushed"]:
        raise InputError("--spider and --pushed are for a Scrapy project. Give its folder with --scrapy.")
    if file.exists() and any(settings.values()):
        raise InputError(f"{file} exists, and it is the authority. Edit its pages, owner or engine there.")
    text = read_text(file) if file.exists() or not fields else new_wrapper_text({"name": file.stem} | listed)

    def with_fields(text: str) -> str:
        for typed in fields:
            path, sign, selector = typed.partition("=")
            if not sign:
                raise InputError(f"{typed!r} has no selector. Write it as --field 'price=span.price::text'.")
            text = with_field(text, file, path.strip(), {"selector": selector})
        return text

    text = with_fields(text)
    invocation.home(create=True)
    if fields and file.exists():
        edit_file(file, with_fields)
    elif fields:
        write_file(file, text)
    exit_if(_add_file(invocation, file, {}, form))


def _add_file(invocation: Invocation, file: Path, settings: dict[str, Any], form: str) -> bool:
    from monitor.pipeline.first_runs import add_project
    from monitor.wrappers.registry import wrappers_of
    from monitor.wrappers.status import standings_of

    home = invocation.home(create=True)
    project = add_project(home, file, settings, say, partial(progress, "Running"))
    standings = standings_of(home, wrappers_of(home.store, project))
    print_wrappers(home, standings, form)
    warn_if_no_channel(home)
    if project.settings.scrapy:
        watched = sum(standing.status != "unwatched" for _, standing in standings)
        say(f"It is watching {watched:,} of {counted(len(standings), 'spider')}.")
    tell_troubles(standings)
    return needs_attention(standings)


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
    from monitor.wrappers.field_files import with_field
    from monitor.wrappers.registry import find_wrapper, selectors_of
    from monitor.wrappers.yaml_files import edit_file

    home = invocation.home()
    selectors_of(wrapper := find_wrapper(home, name))
    file = wrapper.project.file
    changes = {key: step for key, step in steps.items() if step is not None}
    edit_file(file, lambda text: with_field(text, file, path, changes))
    _check(home, [wrapper], form)


@wrapper.command("list")
@format_option
@click.pass_obj
def list_(invocation: Invocation, form: str) -> None:
    """List the wrappers, each with its status: ok, broken, down or unwatched."""
    from monitor.wrappers.wrapper_list import WRAPPER_COLUMNS, wrapper_list

    brief = ("name", "kind", "status", "items", "checked_at", "why")
    print_records(map(vars, wrapper_list(invocation.home())), WRAPPER_COLUMNS, form, brief=brief)


@wrapper.command()
@_name_argument
@click.pass_obj
def remove(invocation: Invocation, name: str) -> None:
    """Stop checking a wrapper. Its file stays, and so do the pages that you added."""
    from monitor.wrappers.registration import unregister_project

    unregister_project(invocation.home(), name)
    say(f"Removed {name}.")


@wrapper.command()
@click.argument("name", metavar="[WRAPPER|FILE]", required=False)
@click.argument("page", metavar="[URL|HTML_FILE]", required=False)
@click.option("--baseline", metavar="HTML_FILE", help="With a URL or file: a copy of the page on which it worked.")
@format_option
@click.pass_obj
def check(invocation: Invocation, name: str | None, page: str | None, baseline: str | None, form: str) -> None:
    """Show how wrappers stand with their present source. It exits with 1 if one is broken or down.

    Given a file of selectors and a URL, it fetches that page and needs no home, for a scraper's CI. A baseline lets it
    catch silent failures there too, and offer repairs.
    """
    from monitor.base.page_files import is_file
    from monitor.wrappers.field_files import load_selectors
    from monitor.wrappers.one_off_check import check_alone, input_at
    from monitor.wrappers.registry import all_wrappers, find_wrapper, find_wrappers
    from monitor.wrappers.wrapper_settings import rules_in

    if not (name and page):
        home = invocation.home()
        _check(home, find_wrappers(home, name) if name else all_wrappers(home), form)
        return
    is_path = is_file(name) or name.endswith((".yaml", ".yml"))
    file = Path(name) if is_path else find_wrapper(invocation.home(), name).project.file
    selectors, limits = load_selectors(file), invocation.limits()
    page_input, old = input_at(page, limits.clock), input_at(baseline, limits.clock) if baseline else None
    fields = check_alone(selectors, rules_in(file), page_input, old, limits)
    hint_at_other_engine(selectors, fields, page_input)
    exit_if(print_fields([CheckedPage(page if is_file(page) else "the page", selectors, fields, {})], form))


def _check(home: "Home", chosen: list["Wrapper"], form: str) -> None:
    standings = checked_wrappers(home, chosen)
    print_wrappers(home, standings, form)
    tell_troubles(standings)
    exit_if(needs_attention(standings))


@wrapper.command()
@_name_argument
@click.argument("paths", metavar="[FIELD]...", nargs=-1)
@click.option("--selector", help="The selector that was shown for the one FIELD. That is written, or nothing.")
@click.option("--patch", "patch_id", metavar="ID", help="The patch that was shown. That is written, or nothing.")
@click.option("--relearn", is_flag=True, help="Take what it gives now as the new normal.")
@click.option("--dry-run", is_flag=True, help="Only say what it would write, and what that does to each page.")
@click.pass_obj
def accept(
    invocation: Invocation,
    name: str,
    paths: tuple[str, ...],
    selector: str | None,
    patch_id: str | None,
    relearn: bool,
    dry_run: bool,
) -> None:
    """Apply a scraper's patch, or write the offered repairs into a file of selectors.

    A patch is applied only to files that have not changed since it was made. For selectors, it first says which pages
    each repair mends, and which it leaves broken or breaks. For a named field whose selector is right but whose count,
    fill rate or values have changed, it takes those as the new normal.
    """
    from monitor.fixes.repair_acceptance import carry_out, propose
    from monitor.wrappers.registry import find_wrappers

    home = invocation.home()
    if sum(map(bool, (paths or selector, patch_id, relearn))) > 1:
        raise InputError("Give only one of FIELD, --patch and --relearn.")
    if relearn:
        relearn_scraper(home, name, dry_run)
        return
    if patch_id or not (paths or selector or find_wrappers(home, name)[0].project.selectors):
        accept_patch(home, name, patch_id, dry_run)
        return
    print_acceptance(accepted := propose(home, name, paths, selector))
    if dry_run:
        say("Nothing was changed.")
        return
    carry_out(home, accepted)
    if accepted.offers:
        say(f"Changed {accepted.status.wrapper.project.file}")


@wrapper.command()
@_name_argument
@format_option
@click.pass_obj
def export(invocation: Invocation, name: str, form: str) -> None:
    """Print a wrapper's current selectors, for a scraper to load. Those of code are named by their lines."""
    from monitor.wrappers.kinds.listings import selectors_in
    from monitor.wrappers.registry import find_wrappers

    home, columns = invocation.home(), ("field", "selector", "regex", "jmespath", "optional", "engine")
    print_records((used._asdict() for used in selectors_in(home, find_wrappers(home, name))), columns, form)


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
    ranked = ranked_wrappers(home, page_input)
    print_records(map(vars, ranked), PICK_COLUMNS, form)
    exit_if(not any(fit.fits for fit in ranked))
