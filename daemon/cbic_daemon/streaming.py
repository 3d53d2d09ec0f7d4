"""The requests that code rows or frames as they arrive."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

import cbic
from cbic_daemon.channels import Channel, Channels, Coder
from cbic_daemon.jobs import Job
from cbic_daemon.libraries import Libraries
from cbic_daemon.operations import decoded_size
from cbic_protocol import Code, Error
from cbic_protocol.messages import Array, Values, check_size


class Streaming:
    def __init__(self, libraries: Libraries, channels: Channels, max_message: int) -> None:
        self._libraries, self._channels, self._max_message = libraries, channels, max_message

    @contextmanager
    def _in_sequence(
        self, job: Job, name: str, sequence: int, make: Callable[[cbic.Cancel], Coder]
    ) -> Iterator[Channel[Coder]]:
        """A lost or repeated request would otherwise drop or repeat rows unnoticed."""
        with self._channels.use(job, name, None if sequence else make) as channel:
            if sequence != channel.sequence:
                raise Error(
                    Code.OUT_OF_SEQUENCE,
                    f"the stream expects request {channel.sequence}, not {sequence}",
                )
            yield channel
            channel.sequence += 1

    def _reserve(self, channel: Channel[Coder], size: int) -> None:
        check_size("what the stream must keep", size, self._max_message)
        self._channels.reserve(channel, 2 * size)  # as pixels, and coded

    def encode_rows(
        self,
        job: Job,
        *,
        channel: str,
        sequence: int,
        rows: Array | None = None,
        flush: bool = False,
        last: bool = False,
        library: str | None = None,
        effort: str = "fast",
        axes: str | None = None,
        block_rows: int | None = None,
    ) -> Values:
        def make(cancel: cbic.Cancel) -> cbic.RowEncoder:
            chosen = self._libraries.to_encode(library, rows, effort, axes, job.cancel)
            return cbic.RowEncoder(
                chosen, effort, axes, 1, block_rows=block_rows, cancel=cancel
            )

        with self._in_sequence(job, channel, sequence, make) as stream:
            encoder, data = stream.coder, b""
            if not sequence:
                stream.block_rows = block_rows or 1
            if rows is not None:
                row_bytes = math.prod(rows.shape[1:]) * rows.itemsize
                if not row_bytes:
                    raise Error(Code.ARGUMENT, f"rows of shape {rows.shape} hold no samples")
                # The coder sets a whole block aside at once.
                waiting = encoder.gathered * row_bytes + rows.nbytes
                self._reserve(stream, max(waiting, stream.block_rows * row_bytes))
                data = encoder.push(rows)
            if last or flush:
                data += encoder.finish() if last else encoder.flush()
            stream.ended |= last
            return {"data": data, "gathered": encoder.gathered}

    def decode_rows(
        self,
        job: Job,
        *,
        channel: str,
        sequence: int,
        data: bytes | None = None,
        last: bool = False,
    ) -> Values:
        def make(cancel: cbic.Cancel) -> cbic.RowDecoder:
            return cbic.RowDecoder(
                threads=1,
                max_bytes=self._max_message,
                find=self._libraries.by_id,
                cancel=cancel,
            )

        if last and data:
            raise Error(Code.ARGUMENT, "the last request of decode_rows carries no data")
        with self._in_sequence(job, channel, sequence, make) as stream:
            if last:
                stream.coder.finish()
                stream.ended = True
                return {}
            size = len(data or b"")
            self._reserve(stream, stream.pending + size)
            stream.pending += size
            blocks = stream.coder.push(data or b"")
            if not blocks:
                return {}
            stream.pending = size  # at most this much is left over
            if len(blocks) == 1:
                return {"rows": blocks[0]}
            return {"rows": np.concatenate(blocks, dtype=blocks[0].dtype)}

    def encode_frames(
        self,
        job: Job,
        *,
        channel: str,
        sequence: int,
        frame: Array,
        key: bool = False,
        library: str | None = None,
        effort: str = "fast",
        axes: str | None = None,
        key_interval: int = 30,
    ) -> Values:
        def make(cancel: cbic.Cancel) -> cbic.FrameEncoder:
            chosen = self._libraries.to_encode(library, frame, effort, axes, job.cancel)
            return cbic.FrameEncoder(
                chosen, effort, axes, 1, key_interval=key_interval, cancel=cancel
            )

        with self._channels.use(job, channel, make) as stream:
            self._reserve(stream, frame.nbytes)
            # After a gap the client may lack the frame before, so none is relied on.
            data = stream.coder.push(frame, key=key or sequence != stream.sequence)
            stream.sequence = sequence + 1
            return {"data": data}

    def decode_frames(self, job: Job, *, channel: str, data: bytes) -> Values:
        def make(cancel: cbic.Cancel) -> cbic.FrameDecoder:
            return cbic.FrameDecoder(threads=1, find=self._libraries.by_id, cancel=cancel)

        with self._channels.use(job, channel, make) as stream:
            self._reserve(stream, decoded_size(cbic.info(data), ()))
            return {"frame": stream.coder.push(data)}
