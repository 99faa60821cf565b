"""Find the speech in a corpus on a Dask cluster, and print one line of JSON for each file.

    pip install "dask[distributed]"
    python examples/dask_corpus.py CORPUS_FOLDER [--scheduler tcp://HOST:8786]

With no scheduler it starts a local cluster. Workers need Stapes installed and must see the files
at the same paths. The model travels with the tasks, so a model file of your own needs no copying.
"""

import argparse
import json
import sys
from contextlib import ExitStack
from pathlib import Path

from dask.distributed import Client, LocalCluster, as_completed

import stapes
from stapes.audio import find_audio


def find_speech(path: Path, model: stapes.Model) -> dict[str, object]:
    """A bad file becomes a record too, so that it cannot stop the others."""
    try:
        return {"file": str(path), "segments": stapes.detect(path, model=model)}
    except (stapes.StapesError, OSError) as error:
        return {"file": str(path), "error": str(error)}


def run(client: Client, folder: Path, model: stapes.Model) -> int:
    """Print the results as they finish, and return the count of bad files."""
    shared = client.scatter(model, broadcast=True)
    tasks = as_completed(client.map(find_speech, find_audio(folder.resolve()), model=shared))
    failures = 0
    for task in tasks:
        record = task.result()
        failures += "error" in record
        print(json.dumps(record))
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scheduler", help="the address of a running cluster")
    parser.add_argument("--workers", type=int, default=2, help="the size of the local one")
    parser.add_argument("--model", help="a name or a model file")
    arguments = parser.parse_args()

    model = stapes.load_model(arguments.model)
    with ExitStack() as stack:
        cluster = arguments.scheduler or stack.enter_context(
            LocalCluster(
                n_workers=arguments.workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
            )
        )
        failures = run(stack.enter_context(Client(cluster)), arguments.folder, model)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
