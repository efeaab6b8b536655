"""Sends and prints a room's lines with plain gRPC. docs/other-languages.md says how to make the stubs.

    lines.py ADDRESS send ROOM SENDER   appends each line of standard input, exactly once
    lines.py ADDRESS tail ROOM MEMBER   prints what the member has missed, and then what comes

Both go on through a restart of the server.
"""

import argparse
import os
import random
import sys
import time
import uuid
import zlib

import grpc
from postroom.chat.v1 import chat_store_pb2 as chat
from postroom.chat.v1.chat_store_pb2_grpc import ChatStoreServiceStub
from postroom.refusal.v1.refusal_pb2 import RefusalInfo, RefusalStatus

CALL_SECONDS = 10
PAUSE_SECONDS_MAX = 1
BUSY_ROWS = {"calls_max", "streams_max", "pending_bytes_max", "commit_attempts_max"}
CHANNEL_OPTIONS = [
    ("grpc.keepalive_time_ms", 5000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.max_reconnect_backoff_ms", 1000),
]
METADATA = [("authorization", f"Bearer {token}")] if (token := os.environ.get("POSTROOM_TOKEN")) else []


def refusal_of(error):
    """The reason and metadata of a refusal, or None for a failure of the transport."""
    trailer = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    for detail in RefusalStatus.FromString(trailer).details:
        if detail.type_url.endswith("/google.rpc.ErrorInfo"):
            return RefusalInfo.FromString(detail.value)
    return None


def may_retry(error):
    if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
        return True
    refusal = refusal_of(error)
    if refusal is None:
        return error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
    return refusal.metadata.get("row") in BUSY_ROWS


def retried(attempt):
    """Calls `attempt` until it succeeds or is refused for good."""
    pause = 0.025
    while True:
        try:
            return attempt()
        except grpc.RpcError as error:
            if not may_retry(error):
                raise
            print(f"retrying after {error.code().name}", file=sys.stderr, flush=True)
        time.sleep(random.uniform(pause / 2, pause))
        pause = min(2 * pause, PAUSE_SECONDS_MAX)


def call(method, request):
    return retried(lambda: method(request, timeout=CALL_SECONDS, metadata=METADATA))


def send(store, room, sender):
    run = f"{time.time_ns():x}-{uuid.uuid4().hex[:12]}"
    for number, line in enumerate(sys.stdin.buffer):
        # A retry sends the same key, so a line whose answer was lost is not stored twice.
        key = f"{run}-{number:09}"
        body = line.rstrip(b"\r\n")
        request = chat.AppendRequest(room=room, kind=1, sender=sender, body=body, idempotency_key=key)
        print(f"sent as seq {call(store.Append, request).seq}", flush=True)


def tail(store, room, member):
    request = chat.SubscribeRequest(room=room, member=member)

    def follow():
        for frame in store.Subscribe(request, metadata=METADATA):
            for seq in frame.deleted_seqs:
                print(f"{seq} (deleted)", flush=True)
            for message in frame.messages:
                # The text is anyone's, so !r keeps its control characters from the terminal.
                text = f"{message.sender}: {message.body.decode(errors='replace')!r}"
                print(message.seq, "(deleted)" if message.deleted else text, flush=True)
            if frame.messages:
                # After a break this run resumes from the request, and a later run from the ack.
                landmark = landmark_of(frame.messages[-1])
                request.after_seq = landmark.seq
                request.landmark.CopyFrom(landmark)
                ack = chat.AckRequest(room=room, member=member, delivered_seq=landmark.seq, landmark=landmark)
                call(store.Ack, ack)

    retried(follow)


def landmark_of(message):
    checksum = None if message.deleted else zlib.crc32(message.body)
    return chat.Landmark(seq=message.seq, epoch_ms=message.epoch_ms, body_crc32=checksum)


def main():
    commands = {"send": send, "tail": tail}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("address")
    parser.add_argument("command", choices=commands)
    parser.add_argument("room")
    parser.add_argument("name")
    args = parser.parse_args()
    with grpc.insecure_channel(args.address, CHANNEL_OPTIONS) as channel:
        try:
            commands[args.command](ChatStoreServiceStub(channel), args.room, args.name)
        except grpc.RpcError as error:
            refusal = refusal_of(error)
            if refusal is None:
                sys.exit(f"{error.code().name}: {error.details()}")
            sys.exit(f"refused: {refusal.reason} {dict(sorted(refusal.metadata.items()))}")
        except KeyboardInterrupt:
            sys.exit(130)


if __name__ == "__main__":
    main()
