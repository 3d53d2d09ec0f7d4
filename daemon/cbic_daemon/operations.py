"""The requests that workers carry out in one step."""

from dataclasses import asdict
from typing import Any

import numpy as np

import cbic
from cbic_daemon import clustering
from cbic_daemon.jobs import Job
from cbic_daemon.libraries import Libraries
from cbic_protocol import Code, Error
from cbic_protocol.messages import Array, Values, brief, check_size
from cbic_protocol.regions import Index, unpack_region


def decoded_size(facts: cbic.Info, region: tuple[Index, ...]) -> int:
    phantom = np.broadcast_to(np.zeros((), facts.dtype), facts.shape)
    try:
        return int(phantom[region].nbytes)
    except (IndexError, OverflowError, TypeError, ValueError) as error:
        cause = f"region {brief(region)} does not fit shape {facts.shape}: {error}"
        raise Error(Code.ARGUMENT, cause) from None


class Operations:
    def __init__(self, libraries: Libraries, max_message: int) -> None:
        self._libraries, self._max_message = libraries, max_message

    def encode(
        self,
        job: Job,
        *,
        image: Array,
        library: str | None = None,
        effort: str = "fast",
        reference: Array | None = None,
        axes: str | None = None,
    ) -> Values:
        chosen = self._libraries.to_encode(library, image, effort, axes, job.cancel, reference)
        data = cbic.encode(image, chosen, effort, reference, axes, threads=1, cancel=job.cancel)
        return {"data": data}

    def decode(
        self,
        job: Job,
        *,
        data: bytes,
        reference: Array | None = None,
        region: list[Any] | None = None,
    ) -> Values:
        facts = cbic.info(data)
        indices = None if region is None else unpack_region(region)
        check_size("the decoded image", decoded_size(facts, indices or ()), self._max_message)
        library = self._libraries.by_id(facts.library_id)
        image = cbic.decode(data, library, reference, indices, threads=1, cancel=job.cancel)
        return {"image": image}

    def info(self, job: Job, *, data: bytes) -> Values:
        facts = cbic.info(data)
        return asdict(facts) | {"dtype": facts.dtype.str}

    def cluster(
        self,
        job: Job,
        *,
        points: Array,
        method: str = "structures",
        parameters: Values | None = None,
    ) -> Values:
        return clustering.cluster(method, points, parameters or {}, job.cancel)

    def libraries(self, job: Job) -> Values:
        return {
            "libraries": [
                {"name": name, "id": found.id, "size": found.size, "efforts": found.efforts}
                for name, found in self._libraries.named().items()
            ]
        }
