"""Commands on jobs."""

from typing import TYPE_CHECKING, Annotated

import typer

from treefold.cli.commands.registry import DryRun
from treefold.cli.connection import connect
from treefold.cli.options import AsJson, Limit, ListsByDefault, Place, grouped, names_in, option
from treefold.cli.output.reports import CANDIDATES_SHOWN, print_leaderboard
from treefold.cli.output.terminal import (
    aside,
    figure,
    print_facts,
    print_json,
    print_list,
    print_pruned,
    say,
    warn,
)

if TYPE_CHECKING:
    from treefold.client import Client
    from treefold.schemas.jobs import Job

commands = typer.Typer(cls=ListsByDefault, help="List, show, wait for, cancel and delete jobs.")

JobId = Annotated[str, typer.Argument(help="As `treefold jobs` shows it.")]


@commands.command("list")
@grouped
def list_all(
    *,
    state: Annotated[
        list[str] | None, option("queued, running, succeeded, failed or cancelled.")
    ] = None,
    kind: Annotated[list[str] | None, option("search, training, evaluation or batch.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """List jobs, newest first. The default."""
    with connect(place) as client:
        found = client.jobs(limit=limit, state=names_in(state), kind=names_in(kind))
        print_list(found, [_summary(job) for job in found], as_json, "There is no such job yet.")


@commands.command()
@grouped
def show(job: JobId, *, as_json: AsJson = False, place: Place) -> None:
    """Show a job's state, warnings and best candidates."""
    with connect(place) as client:
        _print_job(client, client.job(job), as_json)


@commands.command()
@grouped
def wait(job: JobId, *, as_json: AsJson = False, place: Place) -> None:
    """Follow a job to its end. Without a service, run it."""
    with connect(place, runs_jobs=True) as client:
        _print_job(client, client.wait(job), as_json)


@commands.command()
@grouped
def candidates(job: JobId, *, limit: Limit = None, as_json: AsJson = False, place: Place) -> None:
    """Show a search's whole leaderboard."""
    with connect(place) as client:
        found = client.leaderboard(job, limit=limit)
        if as_json:
            print_json(found)
        elif any(each.fold_scores for each in found):
            print_leaderboard(client.job(job), found)
        else:
            aside("This job has no cross-validated scores.")


@commands.command()
@grouped
def cancel(job: JobId, *, as_json: AsJson = False, place: Place) -> None:
    """Stop a job that is queued or running."""
    with connect(place) as client:
        cancelled = client.cancel(job)
        print_json(cancelled) if as_json else say(f"Cancelled {cancelled.id}.")


@commands.command()
@grouped
def delete(job: JobId, *, as_json: AsJson = False, place: Place) -> None:
    """Delete an ended job and its predictions. Its model stays."""
    with connect(place) as client:
        client.delete_job(job)
        print_json({"deleted": job}) if as_json else say(f"Deleted {job}.")


@commands.command()
@grouped
def prune(
    *,
    older_than: Annotated[float, typer.Option(help="Since it ended.", metavar="DAYS")] = 30,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    place: Place,
) -> None:
    """Delete the jobs that ended long ago."""
    with connect(place) as client:
        print_pruned(client.prune_jobs(older_than_days=older_than, dry_run=dry_run), as_json)


def _summary(job: "Job") -> dict[str, object]:
    share = job.progress.done / max(1, job.progress.total)
    state = f"running {share:.0%}" if job.state == "running" else job.state
    return {
        "id": job.id,
        "kind": job.kind,
        "state": f"{state}, compiling" if job.progress.compiling else state,
        "model": job.training_plan and job.training_plan.model_name,
        "created": job.created_at,
    }


def _print_job(client: "Client", job: "Job", as_json: bool) -> None:
    if as_json:
        return print_json(job)
    result = job.training_result
    score = result and (result.holdout or {}).get(result.scoring)
    more = {
        "finished": job.finished_at,
        "dataset": job.dataset_id,
        "model id": job.model_id,
        "held out": f"{result.scoring} {figure(score)}" if result and score is not None else None,
        "error": job.error and job.error.detail,
    }
    print_facts(_summary(job) | more)
    warn(job.warnings)
    return print_leaderboard(job, client.leaderboard(job, limit=CANDIDATES_SHOWN))
