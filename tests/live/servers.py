"""Real servers on loopback, for the tests and the benchmark. REDIS_SERVER names another program, such as Valkey's."""

import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

PROGRAM = shutil.which(os.environ.get("REDIS_SERVER") or "redis-server") or shutil.which("valkey-server")
HOST = "127.0.0.1"
DURABLE = ("appendonly yes", "appendfsync always")


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=60):
    """Wait for a condition. A server that is not ready yet may answer with an error."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(redis.RedisError):
            if result := check():
                return result
        time.sleep(0.02)
    raise AssertionError("it never came to pass")


class Server:
    def __init__(self, folder, *settings, is_sentinel=False, password=None):
        self.folder, self.port, self.process = Path(folder), free_port(), None
        self.folder.mkdir(parents=True)
        self._arguments = ["--sentinel"] if is_sentinel else []
        lines = [f"port {self.port}", f"bind {HOST}", f"dir {self.folder}", "logfile log", *settings]
        lines += [] if is_sentinel else ['save ""', "repl-diskless-sync-delay 0", "rdbcompression no"]
        lines += [f"requirepass {password}"] if password else []
        (self.folder / "conf").write_text("".join(f"{line}\n" for line in lines))
        options = {"protocol": 2, "socket_timeout": 10, "retry": Retry(NoBackoff(), 0)}
        self.client = redis.Redis(HOST, self.port, password=password, **options)
        self.start()

    def start(self):
        self.process = subprocess.Popen([PROGRAM, self.folder / "conf", *self._arguments], stdin=subprocess.DEVNULL)
        eventually(self.client.ping)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def freeze(self):
        """The kernel still accepts connections for it, and nothing answers them."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def url(self, project="shop", login=""):
        return f"redis://{login}{HOST}:{self.port}/0?project={project}"

    def names(self, part=""):
        return [key for key in self.client.keys("*") if part.encode() in key]

    def dump(self):
        self.client.save()
        return (self.folder / "dump.rdb").read_bytes()

    def values(self):
        readers = {b"hash": self.client.hvals, b"stream": self.client.xrange}
        return repr([readers.get(self.client.type(key), str)(key) for key in self.names()])


class Servers(ExitStack):
    """Starts servers, and kills them all at the end."""

    def __init__(self, folder):
        super().__init__()
        self._folder, self._count = Path(folder), 0

    def start(self, *settings, **options):
        self._count += 1
        server = Server(self._folder / f"server-{self._count}", *settings, **options)
        self.callback(server.kill)
        return server

    def replica_of(self, primary):
        replica = self.start(f"replicaof {HOST} {primary.port}")
        eventually(lambda: primary.client.set("ready", replica.port) and primary.client.wait(1, 100))
        eventually(lambda: replica.client.info("replication")["master_link_status"] == "up")
        return replica

    def cluster(self):
        """Give three primaries, and their URL."""
        buses = [free_port() for _ in range(3)]
        nodes = [self.start("cluster-enabled yes", f"cluster-port {bus}") for bus in buses]
        for number, node in enumerate(nodes):
            slots = (number * 16384 // 3, (number + 1) * 16384 // 3 - 1)
            node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            node.client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for node in nodes[1:]:
            node.client.execute_command("CLUSTER", "MEET", HOST, nodes[0].port, buses[0])
        eventually(lambda: all(b"state:ok" in node.client.execute_command("CLUSTER", "INFO") for node in nodes))
        return nodes, f"redis+cluster://{','.join(f'{HOST}:{node.port}' for node in nodes)}?project=shop"

    def sentinel_for(self, primary):
        """Give a Sentinel that knows the primary's replica, and its URL."""
        watching = [f"sentinel monitor shop {HOST} {primary.port} 1", "sentinel down-after-milliseconds shop 1500"]
        sentinel = self.start(*watching, "sentinel failover-timeout shop 3000", is_sentinel=True)
        eventually(lambda: any(each["master-link-status"] == "ok" for each in sentinel.client.sentinel_slaves("shop")))
        return sentinel, f"redis+sentinel://{HOST}:{sentinel.port}/shop/0?project=shop"
