"""nameserver.py ADDRESS [PLACEHOLDER]: knows no names, or gives one IPv4 address for all of them."""

import socket
import sys

NO_SUCH_NAME = b"\x85\x83\0\1\0\0\0\0\0\0"
ONE_ANSWER = b"\x85\x80\0\1\0\1\0\0\0\0"
TYPE_A = b"\0\1\0\1"
# A pointer to the question's name, the type, a lifetime of zero, and the length of an address.
RECORD = b"\xc0\x0c" + TYPE_A + b"\0\0\0\0\0\4"

with socket.socket(socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET, socket.SOCK_DGRAM) as server:
    server.bind((sys.argv[1], 53))
    while True:
        query, client = server.recvfrom(4096)
        question = query[12 : query.find(b"\0", 12) + 5]
        if sys.argv[2:] and question.endswith(TYPE_A):
            server.sendto(query[:2] + ONE_ANSWER + question + RECORD + socket.inet_aton(sys.argv[2]), client)
        else:
            server.sendto(query[:2] + NO_SUCH_NAME + question, client)
