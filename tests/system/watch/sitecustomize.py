"""Notes each look-up and connection of a Python process, and stops any that leaves this machine."""

import os
import sys


def _watch(event, given):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and type(given[1]) is tuple:
        host, port = given[1][:2]
    elif event == "socket.getaddrinfo":
        host, port = given[:2]
    elif event in ("socket.gethostbyname", "socket.gethostbyaddr"):
        host, port = given[0], None
    else:
        return
    with open(os.environ["CONTACTS"], "a") as contacts:  # noqa: PTH123
        contacts.write(f"{host}:{port}\n")
    if host != "127.0.0.1":
        raise OSError(f"{host} was not configured")


sys.addaudithook(_watch)
