"""Hosts: where cleartext is safe without being asked for, and a replica's name on this one."""

import secrets
import socket
from ipaddress import ip_address


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def member_name() -> str:
    return f"{socket.gethostname().partition('.')[0][-50:].lstrip('-_')}-{secrets.token_hex(4)}"
