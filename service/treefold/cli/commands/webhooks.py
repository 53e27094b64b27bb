"""Commands on webhooks."""

from typing import Annotated

import typer

from treefold.cli.connection import connect
from treefold.cli.options import AsJson, Limit, ListsByDefault, Place, grouped, names_in, option
from treefold.cli.output.terminal import aside, print_json, print_list, say

commands = typer.Typer(cls=ListsByDefault, help="Tell other services of jobs, aliases and drift.")

WebhookId = Annotated[str, typer.Argument(help="As `treefold webhooks` shows it.")]


@commands.command("list")
@grouped
def list_all(*, as_json: AsJson = False, place: Place) -> None:
    """List webhooks, newest first. The default."""
    with connect(place) as client:
        found = client.webhooks()
        lines = [
            {"id": each.id, "url": each.url, "events": ", ".join(each.events)} for each in found
        ]
        print_list(found, lines, as_json, "There is no webhook yet.")


@commands.command()
@grouped
def create(
    receiver: Annotated[str, typer.Argument(help="A URL on one of TREEFOLD_WEBHOOK_HOSTS.")],
    *,
    events: Annotated[
        list[str] | None, option("Such as job.succeeded. [default: all]", "--event", "--events")
    ] = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Add a webhook, and print its secret."""
    with connect(place, stores=True) as client:
        made = client.create_webhook(receiver, names_in(events) or None)
        if as_json:
            return print_json(made)
        aside(f"Created {made.id} ({', '.join(made.events)}). The secret is shown this once:")
        return say(made.secret)


@commands.command()
@grouped
def deliveries(
    webhook: WebhookId,
    *,
    state: Annotated[str | None, option("pending, delivered or failed.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """List a webhook's events and how their attempts went."""
    with connect(place) as client:
        found = client.deliveries(webhook, limit=limit, state=state)
        lines = [
            {"id": each.id, "event": each.event, "state": each.state, "created": each.created_at}
            | {"attempts": len(each.attempts), "next attempt": each.next_attempt_at}
            | {"last error": each.attempts[-1].error if each.attempts else None}
            for each in found
        ]
        print_list(found, lines, as_json, "There is no such event yet.")


@commands.command()
@grouped
def delete(webhook: WebhookId, *, as_json: AsJson = False, place: Place) -> None:
    """Delete a webhook, and the events that it has not yet had."""
    with connect(place) as client:
        client.delete_webhook(webhook)
        print_json({"deleted": webhook}) if as_json else say(f"Deleted {webhook}.")
