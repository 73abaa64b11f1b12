"""loopback.py up|down [COMMAND...]: sets this network namespace's loopback, then runs COMMAND."""

import fcntl
import os
import socket
import struct
import sys

SET_FLAGS, UP = 0x8914, 1

with socket.socket() as handle:
    fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP * (sys.argv[1] == "up")))
if sys.argv[2:]:
    os.execvp(sys.argv[2], sys.argv[2:])
