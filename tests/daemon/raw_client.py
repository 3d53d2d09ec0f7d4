"""A client written from protocol/SPECIFICATION.md, with only pyzmq and msgpack."""

import msgpack
import zmq


class RawClient:
    def __init__(self, endpoint, **options):
        self.socket = zmq.Context.instance().socket(zmq.DEALER)
        for name, value in {"linger": 0, "rcvtimeo": 10_000, **options}.items():
            setattr(self.socket, name, value)
        self.socket.connect(endpoint)
        self.last_id = 0

    def send(self, op, values=None, parts=(), frames=(), **fields):
        self.last_id += 1
        header = {"version": 1, "id": self.last_id, "op": op}
        header |= {"values": values or {}, "parts": parts, **fields}
        self.socket.send_multipart([msgpack.packb(header), *frames])
        return self.last_id

    def receive(self):
        header, *frames = self.socket.recv_multipart()
        return msgpack.unpackb(header), frames

    def call(self, *arguments, **fields):
        number = self.send(*arguments, **fields)
        header, frames = self.receive()
        assert header["id"] == number
        return header, frames

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()


def array_part(name, dtype, *shape):
    return {"name": name, "dtype": dtype, "shape": shape}
