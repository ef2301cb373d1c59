"""Two Prefect flows of your own around a study. Copy this file beside your study file, and run one of them:

python pipeline.py whole study.yaml
python pipeline.py rounds study.yaml
"""

import sys
from pathlib import Path

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact

from shoalmap.flows.prefect.flow import run_study
from shoalmap.flows.prefect.tasks import propose, record, simulate
from shoalmap.results import Results


@task
def make_mesh(study: Path, cells: int = 40) -> None:
    """Stands for your mesher. List what it writes under the study's `files` or `links`."""
    (study.parent / "mesh.dat").write_text("".join(f"{node / cells}\n" for node in range(cells + 1)))


@task
def notify(results: Results) -> None:
    """Stands for your e-mail or chat message."""
    summary = results.summary()
    create_markdown_artifact(f"{summary.ok} runs succeeded and {summary.crashed} crashed.", key="study-finished")


@flow
def whole(study: Path) -> None:
    """The study is a subflow, and runs on the cluster that its file names."""
    make_mesh(study)
    notify(run_study(study))


@flow
def rounds(study: Path) -> None:
    """The same study, round by round. The simulations run on this flow's task runner."""
    make_mesh(study)
    results = None
    while simulations := propose(study):
        results = record(study, simulate.map(simulations).result())
    if results:
        notify(results)


if __name__ == "__main__":
    {"whole": whole, "rounds": rounds}[sys.argv[1]](Path(sys.argv[2]))
