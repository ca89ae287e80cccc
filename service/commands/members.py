"""`driftline members`."""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any

from driftline.models.errors import InvalidInput
from driftline.service.commands import flags, terminal

SHOWN = ["id", "kind", "origin", "status", "weight", "error", "trained_rows", "params"]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s ENSEMBLE [list | kinds | add KIND | retrain ID | remove ID] [options]"
    parser.add_argument("ensemble")
    parser.add_argument(
        "action", nargs="?", choices=["list", "kinds", "add", "retrain", "remove"], default="list"
    )
    parser.add_argument("member", nargs="?", help="the kind to add, or the id to retrain or remove")
    parser.add_argument("--params", type=flags.json_object, metavar="JSON", help='with add, such as {"k": 5}')
    parser.add_argument(
        "--last", type=flags.length, metavar="LENGTH", help="train on the latest rows: 5000, or 7d"
    )
    parser.add_argument("--from", dest="start", metavar="TIME", help="train on rows from this time")
    parser.add_argument("--to", dest="stop", metavar="TIME", help="train on rows up to this time")
    parser.add_argument("--no-wait", dest="wait", action="store_false", help="return while it still trains")
    flags.add_service(parser)


def run(args: argparse.Namespace) -> None:
    if (args.action in ("list", "kinds")) != (args.member is None):
        raise InvalidInput("Give a kind with add, an id with retrain and remove, and neither otherwise.")
    name, span = args.ensemble, {key: getattr(args, key) for key in ("last", "start", "stop", "wait")}
    with flags.client(args) as client:
        match args.action:
            case "kinds":
                task = client.describe(name)["task"]
                kinds = [kind for kind in client.kinds()["members"] if task in kind["tasks"]]
                terminal.print_records("members", kinds, ["kind", "description"], args.json)
            case "list":
                members = client.members(name)
                terminal.print_json({"members": members}) if args.json else _show(members)
            case "remove":
                client.remove_member(name, args.member)
                terminal.print_result({"removed": args.member}, f"Removed {args.member}.", args.json)
            case _:
                with terminal.progress_bars() as progress:
                    progress("Training", 0, None)
                    if args.action == "add":
                        member = client.add_member(name, args.member, args.params, **span)
                    else:
                        member = client.retrain_member(name, args.member, **span)
                terminal.print_json(member) if args.json else _show([member])


def _show(members: Sequence[Mapping[str, Any]]) -> None:
    rounded = [{**member, "weight": member["weight"] and round(member["weight"], 4)} for member in members]
    terminal.print_records("members", rounded, SHOWN, as_json=False)
