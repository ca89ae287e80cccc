"""`driftline ensembles`."""

import argparse
import sys

from driftline.models.errors import InvalidInput
from driftline.models.settings import Settings
from driftline.service.commands import flags, terminal


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [list | show NAME | create NAME --task TASK | delete NAME] [options]"
    parser.add_argument("action", nargs="?", choices=["list", "show", "create", "delete"], default="list")
    parser.add_argument("name", nargs="?", help="the ensemble")
    parser.add_argument("--task", choices=flags.TASKS, help="with create")
    parser.add_argument("--yes", action="store_true", help="with delete: do not ask first")
    flags.add_service(parser)
    flags.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    if (args.action == "list") != (args.name is None):
        raise InvalidInput("Name one ensemble with show, create and delete, and none with list.")
    if (settings := flags.settings(args)) and args.action != "create":
        raise InvalidInput(f"The setting {min(settings)} goes with create, not with {args.action}.")
    with flags.client(args) as client:
        match args.action:
            case "list":
                terminal.print_records(
                    "ensembles", client.ensembles(), ["name", "task", "rows", "created"], args.json
                )
            case "show":
                about = client.describe(args.name) | {"metrics": client.metrics(args.name)}
                terminal.print_json(about) if args.json else _show(about)
            case "create":
                if "task" not in settings:
                    raise InvalidInput(f"Set --task to one of: {', '.join(flags.TASKS)}.")
                # Flags are text, and the service takes numbers as numbers only.
                typed = Settings.model_validate(settings).model_dump(mode="json", exclude_unset=True)
                made = client.create(args.name, **typed)
                terminal.print_result(made, f"Created {args.name}.", args.json)
            case "delete":
                if not args.yes:
                    _confirm(args.name, client.describe(args.name)["rows"])
                client.delete(args.name)
                terminal.print_result({"deleted": args.name}, f"Deleted {args.name}.", args.json)


def _show(about: dict) -> None:
    metrics = about.pop("metrics")
    scores = {
        f"{name} error, {span}": metrics[name][span]
        for name in ("ensemble", "baseline")
        for span in ("rolling", "overall")
    }
    shown = {key: value for key, value in about.items() if key not in ("members", "policies")}
    rows = [
        [key, terminal.spell(value)] for key, value in (shown | scores).items() if value not in (None, [], {})
    ]
    terminal.print_table(["setting", "value"], rows)


def _confirm(name: str, rows: int) -> None:
    if not sys.stdin.isatty():
        raise InvalidInput(f"Deleting {name} and its {rows:,} rows cannot be undone: add --yes to go ahead.")
    print(
        f"Delete {name} and its {rows:,} rows? This cannot be undone. [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise InvalidInput("Nothing was deleted.")
