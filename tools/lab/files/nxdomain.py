"""A name server that knows no names, like the one at a site that keeps its node names in /etc/hosts."""

import socket
import sys

ANSWER_NO_SUCH_NAME = b"\x85\x83"
ONE_QUESTION = b"\0\1\0\0\0\0\0\0"

with socket.socket(type=socket.SOCK_DGRAM) as server:
    server.bind((sys.argv[1], 53))
    while True:
        query, client = server.recvfrom(4096)
        end_of_question = query.find(b"\0", 12) + 5
        server.sendto(query[:2] + ANSWER_NO_SUCH_NAME + ONE_QUESTION + query[12:end_of_question], client)
