"""Two small tables, to try the service on."""

from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import Response
from fastapi.responses import RedirectResponse

from treefold.dashboard.routing import PageContext, page_router
from treefold.errors import NotFound, suggest
from treefold.operations.datasets.datasets import create_dataset
from treefold.schemas import examples
from treefold.schemas.datasets import UploadOptions

router = page_router("/ui/samples")


def _iris() -> list[str]:
    from sklearn.datasets import load_iris

    iris = load_iris()
    rows = zip(iris.data, iris.target_names[iris.target], strict=True)
    header = "sepal_length,sepal_width,petal_length,petal_width,species"
    return [header, *(",".join([*map(str, sizes), species]) for sizes, species in rows)]


def _moons() -> list[str]:
    from sklearn.datasets import make_moons

    rows = zip(*make_moons(1_000, noise=0.3, random_state=0), strict=True)
    return ["x1,x2,moon", *(f"{x:.4f},{y:.4f},{('upper', 'lower')[n]}" for (x, y), n in rows)]


# Each with its dataset's name. /docs has a copy of its own, which its examples may delete.
_SAMPLES = {
    "iris": (_iris, "iris.csv"),
    "moons": (_moons, "moons.csv"),
    "docs": (_iris, examples.NAME),
}


@router.post("/{sample}")
def add_sample(sample: str, context: PageContext) -> Response:
    if sample not in _SAMPLES:
        raise NotFound("sample_not_found", f"There is no such sample. {suggest(sample, _SAMPLES)}")
    lines, name = _SAMPLES[sample]
    with TemporaryDirectory(dir=context.scratch_dir) as folder:
        path = Path(folder, "sample")
        path.write_text("\n".join(lines()))
        dataset = create_dataset(context, path, name, UploadOptions())
    return RedirectResponse(f"/ui/datasets/{dataset.id}", 303)
